import { notFound, StepgraphError } from "../../errors/stepgraph-error.js";
import type { ApiKeyRow, ApiKeyStore, Owners } from "../../store/api-keys.js";
import { isId, newId } from "../../store/ids.js";
import { instant } from "../../values/instant.js";
import type { Hub } from "../hub.js";
import type { Log } from "../log.js";
import { type Page, type PageRequest, readPage } from "../services/page.js";
import { DEFAULT_TENANT } from "../tenants.js";
import { type Caller, isTenantName, requireScope, SCOPES, type Scope, TENANT_NAME_RULE } from "./caller.js";
import { hashOf, newKeySecret } from "./key-secret.js";
import { KnownKeys } from "./known-keys.js";

const MAX_NAME_LENGTH = 200;

export interface ApiKey {
  id: string;
  tenant: string;
  name: string;
  scopes: Scope[];
  createdAt: Date;
  expiresAt: Date | null;
  revokedAt: Date | null;
}

/** The only time that the secret is known. */
export interface NewApiKey extends ApiKey {
  secret: string;
}

export interface KeyRequest {
  /** By default the maker's own. */
  tenant?: string;
  name?: string;
  scopes: readonly Scope[];
  /** ISO 8601. By default the maker's own. */
  expiresAt?: string;
}

function refuse(message: string): never {
  throw new StepgraphError("BAD_USER_INPUT", message);
}

function toKey({ id, tenant, name, scopes, createdAt, expiresAt, revokedAt }: ApiKeyRow): ApiKey {
  return { id, tenant, name, scopes: scopes.split(" ") as Scope[], createdAt, expiresAt, revokedAt };
}

function checkTenant(caller: Caller, tenant: string): string {
  if (tenant !== caller.tenant && caller.tenant !== DEFAULT_TENANT) {
    throw new StepgraphError("FORBIDDEN", `Only the tenant "${DEFAULT_TENANT}" may manage another tenant's keys.`);
  }
  return isTenantName(tenant) ? tenant : refuse(`A tenant's name must have ${TENANT_NAME_RULE}.`);
}

function ownersFor({ tenant }: Caller): Owners {
  return tenant === DEFAULT_TENANT ? "all" : { tenant };
}

function checkName(name: string): string {
  if (name.length <= MAX_NAME_LENGTH && name.isWellFormed() && !/\p{Cc}/u.test(name)) return name;
  return refuse(`A key's name must have at most ${MAX_NAME_LENGTH} characters, and no control characters.`);
}

function checkScopes(maker: Caller, scopes: readonly Scope[]): Scope[] {
  if (scopes.length === 0) refuse(`A key needs at least one of the scopes ${SCOPES.join(", ")}.`);
  for (const scope of scopes) requireScope(maker, [scope], `Making a key with ${scope}`);
  return SCOPES.filter((scope) => scopes.includes(scope));
}

function checkExpiry({ expiresAt: latest }: Caller, text: string | undefined): Date | null {
  if (text === undefined) return latest === undefined ? null : new Date(latest);
  const time = instant.safeParse(text).success ? new Date(text) : undefined;
  if (time === undefined || time.getUTCFullYear() > 9999) {
    refuse("A key's expiry must be a date, or a time with its zone, such as 2030-01-31 or 2030-01-31T09:30:00Z.");
  }
  if (time.getTime() <= Date.now()) refuse("A key's expiry must lie in the future.");
  if (latest === undefined || time.getTime() <= latest) return time;
  const message = `A key cannot outlast the one that makes it, which expires at ${new Date(latest).toISOString()}.`;
  throw new StepgraphError("FORBIDDEN", message);
}

/** Makes, lists and revokes keys, as far as the caller's tenant, scopes and expiry reach. */
export class ApiKeys {
  readonly known: KnownKeys;

  constructor(
    private readonly store: ApiKeyStore,
    hub: Hub,
    log: Log,
  ) {
    this.known = new KnownKeys(store, hub, log);
  }

  async create(maker: Caller, request: KeyRequest): Promise<NewApiKey> {
    const secret = newKeySecret();
    const row = {
      id: newId(),
      tenant: checkTenant(maker, request.tenant ?? maker.tenant),
      name: checkName(request.name ?? ""),
      scopes: checkScopes(maker, request.scopes).join(" "),
      hash: hashOf(secret),
      createdAt: new Date(),
      expiresAt: checkExpiry(maker, request.expiresAt),
      revokedAt: null,
    };
    await this.store.insert(row);
    return { ...toKey(row), secret };
  }

  /** Newest first. Without `tenant`, all that the caller manages. */
  async list(caller: Caller, { tenant, ...page }: PageRequest & { tenant?: string | null }): Promise<Page<ApiKey>> {
    const owners = typeof tenant === "string" ? { tenant: checkTenant(caller, tenant) } : ownersFor(caller);
    return readPage<ApiKey>(page, {
      kind: "key",
      keyOf: ({ id }) => id,
      isKey: isId,
      read: async (limit, before) => (await this.store.list(owners, limit, before)).map(toKey),
    });
  }

  /** False if it was revoked before. */
  async revoke(caller: Caller, id: string): Promise<boolean> {
    const isNews = isId(id) ? await this.store.revoke(ownersFor(caller), id) : undefined;
    if (isNews === undefined) throw notFound("key", id);
    this.known.announceRevoked(id);
    return isNews;
  }
}
