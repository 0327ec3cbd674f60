/** How the tokens of a host's identity provider are checked. */
export interface JwtSettings {
  /** Where the provider publishes its public keys. */
  jwksUrl: string;
  /** What `iss` must be. */
  issuer: string;
  /** What `aud` must be, or hold. */
  audience: string;
  /** The claim that names the tenant; `tenant` by default. Dots lead into an object. */
  tenantClaim?: string;
  /** The claim that lists the scopes; `scope` by default. */
  scopesClaim?: string;
  /** Lets a token act for `default`, which is the operator. */
  allowDefaultTenant?: boolean;
}

/** For each key, and each subject of tokens, on each instance. Off unless set. */
export interface KeyLimits {
  requestsPerMinute?: number;
  /** How many may be open at once. */
  subscriptions?: number;
}

export interface AccessSettings {
  /** Without it, only keys are taken. */
  jwt?: JwtSettings;
  keyLimits?: KeyLimits;
}

/** The variable that sets each. A refusal names it. */
export const ACCESS_VARIABLES = {
  "jwt.jwksUrl": "STEPGRAPH_JWKS_URL",
  "jwt.issuer": "STEPGRAPH_JWT_ISSUER",
  "jwt.audience": "STEPGRAPH_JWT_AUDIENCE",
  "jwt.tenantClaim": "STEPGRAPH_JWT_TENANT_CLAIM",
  "jwt.scopesClaim": "STEPGRAPH_JWT_SCOPES_CLAIM",
  "jwt.allowDefaultTenant": "STEPGRAPH_JWT_ALLOW_DEFAULT_TENANT",
  "keyLimits.requestsPerMinute": "STEPGRAPH_KEY_REQUESTS_PER_MINUTE",
  "keyLimits.subscriptions": "STEPGRAPH_KEY_SUBSCRIPTIONS",
};

export type AccessSettingName = keyof typeof ACCESS_VARIABLES;
