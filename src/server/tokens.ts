import { createRemoteJWKSet, errors, type JWTPayload, type JWTVerifyGetKey, jwtVerify } from "jose";
import { LRUCache } from "lru-cache";
import { StepgraphError } from "../errors/stepgraph-error.js";
import { ACCESS_VARIABLES, type JwtSettings } from "../runtime/access/access-settings.js";
import { type Caller, isTenantName, SCOPES, type Scope } from "../runtime/access/caller.js";
import { hashOf } from "../runtime/access/key-secret.js";
import { describeFault, type Log } from "../runtime/log.js";
import { DEFAULT_TENANT } from "../runtime/tenants.js";
import { getOwn, isObject, type Json, type JsonObject } from "../values/json.js";

/** With a symmetric one, whoever has read the published key could sign. */
const ALGORITHMS = [
  ...["RS", "PS", "ES"].flatMap((family) => [256, 384, 512].map((bits) => `${family}${bits}`)),
  "EdDSA",
  "Ed25519",
];

/** For `nbf`, since a token is used the moment it is made. Its expiry is kept exactly. */
const CLOCK_TOLERANCE_S = 5;
const LATEST_EXPIRY = Date.UTC(9999, 0);
const REMEMBERED = { max: 10_000, ttl: 60_000 };
/** jose spaces its fetches only after one has succeeded. */
const RETRY_MS = 1000;

function invalid(reason: string): StepgraphError {
  return new StepgraphError("UNAUTHENTICATED", `The token ${reason}.`);
}

function unavailable(): StepgraphError {
  return new StepgraphError("UNAVAILABLE", "The keys that sign tokens cannot be fetched. Try again in a moment.");
}

function refusalOf(error: unknown): StepgraphError {
  if (error instanceof StepgraphError) return error;
  if (error instanceof errors.JWTExpired) return invalid("has expired");
  if (error instanceof errors.JWTClaimValidationFailed) return invalid(`has a missing or wrong "${error.claim}" claim`);
  return invalid("is not signed by a key that this server trusts");
}

/** A name is tried whole first, since many providers name their claims by URLs. */
function claimOf(payload: JWTPayload, name: string): Json | undefined {
  const inside = (value: Json | undefined, key: string): Json | undefined =>
    isObject(value) ? getOwn(value, key) : undefined;
  return inside(payload as JsonObject, name) ?? name.split(".").reduce(inside, payload as JsonObject);
}

/** A bare `admin` or `read` is likely to mean something of the host's own. */
function scopesOf(claim: Json | undefined): Scope[] {
  const names = typeof claim === "string" ? claim.split(" ") : Array.isArray(claim) ? claim : [];
  return SCOPES.filter((scope) => names.includes(scope) || names.includes(`stepgraph:${scope.toLowerCase()}`));
}

function callerOf(payload: JWTPayload, settings: JwtSettings): Caller {
  const { tenantClaim = "tenant", scopesClaim = "scope", allowDefaultTenant } = settings;
  const { sub: subject, exp = 0 } = payload;
  const claim = claimOf(payload, tenantClaim);
  const tenant = Number.isSafeInteger(claim) ? String(claim) : claim;
  if (typeof subject !== "string" || subject === "") throw invalid('has a missing or wrong "sub" claim');
  if (typeof tenant !== "string" || !isTenantName(tenant)) throw invalid(`has no tenant's name in "${tenantClaim}"`);
  if (tenant === DEFAULT_TENANT && !allowDefaultTenant) {
    throw invalid(`is for "${DEFAULT_TENANT}", which needs ${ACCESS_VARIABLES["jwt.allowDefaultTenant"]}`);
  }
  const scopes = scopesOf(claimOf(payload, scopesClaim));
  return { tenant, scopes, identity: { kind: "token", subject }, expiresAt: Math.min(exp * 1000, LATEST_EXPIRY) };
}

/** Checks a host's JWTs against the keys that it publishes. Whether one has expired since is for the asker to see. */
export class Tokens {
  private readonly verified = new LRUCache<string, Caller>(REMEMBERED);
  private readonly published: ReturnType<typeof createRemoteJWKSet>;
  private failedAt = -RETRY_MS;

  constructor(
    private readonly settings: JwtSettings,
    private readonly log: Log,
  ) {
    this.published = createRemoteJWKSet(new URL(settings.jwksUrl));
  }

  async verify(token: string): Promise<Caller> {
    const hash = hashOf(token);
    let caller = this.verified.get(hash);
    if (caller) return caller;
    const { issuer, audience } = this.settings;
    const checks = { issuer, audience, algorithms: ALGORITHMS, requiredClaims: ["exp"] };
    try {
      const { payload } = await jwtVerify(token, this.keyFor, { ...checks, clockTolerance: CLOCK_TOLERANCE_S });
      caller = callerOf(payload, this.settings);
    } catch (error) {
      throw refusalOf(error);
    }
    this.verified.set(hash, caller);
    return caller;
  }

  private readonly keyFor: JWTVerifyGetKey = async (header, token) => {
    const isResting = performance.now() - this.failedAt < RETRY_MS;
    const isAtHand = (): boolean =>
      this.published.fresh && this.published.jwks()?.keys.some(({ kid }) => kid === header.kid) === true;
    if (isResting && !isAtHand()) throw unavailable();
    try {
      return await this.published(header, token);
    } catch (error) {
      if (error instanceof errors.JWKSNoMatchingKey || error instanceof errors.JWKSMultipleMatchingKeys) throw error;
      this.failedAt = performance.now();
      this.log.warn({ ...describeFault(error), passing: true }, "The keys that sign tokens could not be fetched.");
      throw unavailable();
    }
  };
}
