import { StepgraphError } from "../../errors/stepgraph-error.js";
import { DEFAULT_TENANT } from "../tenants.js";

/** None implies another. */
export const SCOPES = ["READ", "WRITE", "EXECUTE", "ANSWER", "DEBUG", "ADMIN"] as const;
export type Scope = (typeof SCOPES)[number];

export type Identity =
  { kind: "firstKey" } | { kind: "key"; id: string; name: string } | { kind: "token"; subject: string };

/** Whom a key or a token stands for. */
export interface Caller {
  tenant: string;
  scopes: readonly Scope[];
  identity: Identity;
  /** In milliseconds since 1970. */
  expiresAt?: number;
}

/** The first key's caller, and the library's. */
export const OPERATOR: Caller = { tenant: DEFAULT_TENANT, scopes: SCOPES, identity: { kind: "firstKey" } };

export const TENANT_NAME_RULE = "1 to 64 letters, digits, dots, hyphens and underscores, with a letter or digit first";

export function isTenantName(name: string): boolean {
  return /^[A-Za-z0-9][\w.-]{0,63}$/.test(name);
}

/** Refuses a caller who has none of these scopes. `subject` begins the refusal. */
export function requireScope(caller: Caller, anyOf: readonly Scope[], subject: string): void {
  for (const scope of anyOf) if (caller.scopes.includes(scope)) return;
  const holder = caller.identity.kind === "token" ? "token" : "key";
  throw new StepgraphError(
    "FORBIDDEN",
    `${subject} needs the scope ${anyOf.join(" or ")}, which this ${holder} lacks.`,
  );
}
