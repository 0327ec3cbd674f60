import { parseAllowHosts } from "../adapters/http/allow-hosts.js";
import { StepgraphError } from "../errors/stepgraph-error.js";
import { quote } from "../graph/diagnostic.js";
import type { AccessSettingName, AccessSettings } from "../runtime/access/access-settings.js";
import type { ClusterSettings } from "../runtime/cluster/cluster.js";
import { fitsHeader, toBaseUrl } from "../runtime/models/provider-config.js";
import type { DefaultProvider } from "../runtime/models/providers.js";
import { MIN_SECRET_KEY_LENGTH } from "../runtime/services/keyring.js";
import type { Grants } from "../runtime/tenants.js";
import { DEFAULT_GRACE_MS, DEFAULT_MAX_EXECUTIONS, type Role } from "../runtime/work/defaults.js";
import type { DatabaseLocation } from "../store/open-database.js";
import { DEFAULT_LIMITS, type Limits } from "../values/limits.js";
import { checkAccessSettings, type GivenAccess } from "./access-settings.js";

export const DEFAULT_DATA_FOLDER = ".stepgraph";

const MIN_ADMIN_KEY_LENGTH = 16;
const DEFAULT_TAKEOVER_MS = 6000;
const HOUR_MS = 60 * 60 * 1000;

/** Past these, a value would no longer fit in a JavaScript string, or on the stack. */
const HIGHEST_LIMITS: Limits = {
  maxBodyBytes: 2 ** 28,
  maxValueBytes: 2 ** 28,
  maxDepth: 1000,
  maxNodes: 1_000_000,
  maxRounds: 100_000_000,
  maxChildDepth: 100,
  maxPinBytes: 2 ** 28,
  maxDebugIdleMs: 366 * 24 * 60 * 60 * 1000,
  maxOperationDepth: 100,
  maxOperationCost: 1_000_000_000,
  maxOperationAliases: 10_000,
};

/** What an operator can set: by variables and flags for the commands, by options for the library. */
export interface GivenSettings extends GivenAccess, Grants {
  /** The folder of the embedded database and of the keys that are not given. `.stepgraph` by default. */
  data?: string;
  /** A PostgreSQL URL. Without it, the embedded database is used. */
  databaseUrl?: string;
  /** The key that GraphQL clients send. Without it, one is made and kept in the data folder. */
  adminKey?: string;
  /** Encrypts secrets; 32 characters or more. Without it, one is made and kept in the data folder. */
  secretKey?: string;
  /** Opens secrets too: the next key or the last one, during a rotation. */
  spareSecretKey?: string;
  /** Private hosts that nodes may call: names or addresses with an optional port, or CIDR ranges. */
  allowHosts?: string[];
  /** The origins whose pages may call the API from a browser. */
  corsOrigins?: string[];
  /** Where the outside world reaches the server. Without it, a webhook's URL is given as a path. */
  publicUrl?: string;
  /** The OpenAI-compatible server for nodes that name no provider. */
  defaultProvider?: DefaultProvider;
  /** An `api` runs no nodes, and needs PostgreSQL. `all` by default. */
  role?: Role;
  /** The same database as `databaseUrl` without a connection pooler, if that has one. */
  directDatabaseUrl?: string;
  /** Keeps the queue in Redis, and not in PostgreSQL. */
  redisUrl?: string;
  /** How many executions this instance runs at once; 1,000. */
  maxExecutions?: number;
  /** How long it may be silent before others take its executions over; 6,000. */
  takeoverMs?: number;
  /** How long calls in flight get to finish when it shuts down; 30,000. */
  graceMs?: number;
  /** For how many days after its end a run that succeeded is kept. For ever by default. */
  keepSucceededDays?: number;
  /** The same for a run that failed or was stopped. */
  keepFailedDays?: number;
  limits?: Partial<Limits>;
}

export interface Settings extends AccessSettings, Grants {
  data: string;
  database: DatabaseLocation;
  adminKey: string | undefined;
  secretKey: string | undefined;
  spareSecretKey?: string;
  allowHosts: string[];
  corsOrigins: string[];
  publicUrl: string | undefined;
  defaultProvider: DefaultProvider | undefined;
  role: Role;
  /** Undefined on the embedded database. */
  cluster: ClusterSettings | undefined;
  maxExecutions: number;
  graceMs: number;
  keepSucceededDays: number | undefined;
  keepFailedDays: number | undefined;
  limits: Limits;
}

export type SettingName =
  | Exclude<keyof GivenSettings, keyof GivenAccess | "limits" | "defaultProvider">
  | `defaultProvider.${keyof DefaultProvider}`
  | AccessSettingName
  | keyof Limits;

function refuse(message: string): never {
  throw new StepgraphError("BAD_USER_INPUT", message);
}

/** `name` begins the message. It never shows the key. */
export function checkAdminKey(key: string, name: string): void {
  if (key.length >= MIN_ADMIN_KEY_LENGTH && /^[!-~]+$/.test(key)) return;
  refuse(
    `${name} must have at least ${MIN_ADMIN_KEY_LENGTH} characters, all ASCII and without spaces, ` +
      "since clients send it in a header. Make one with: openssl rand -hex 32",
  );
}

export function checkSecretKey(key: string, name: string): void {
  if (key.length >= MIN_SECRET_KEY_LENGTH) return;
  refuse(`${name} must have at least ${MIN_SECRET_KEY_LENGTH} characters. Make one with: openssl rand -hex 32`);
}

/** As a browser sends it: in lower case, without a default port or a final slash. */
function toOrigin(entry: string, name: string): string {
  const url = URL.parse(entry);
  if (url !== null && url.href === `${url.origin}/` && !entry.includes("*")) return url.origin;
  return refuse(
    `${name} has the entry ${quote(entry)}, which is no origin. ` +
      "Write each as https://app.example.com or http://localhost:5173, without a path or wildcard.",
  );
}

/** Without a final slash. It may have a path, for a server behind a proxy. */
function toPublicUrl(given: string, name: string): string {
  const url = URL.parse(given);
  if (url !== null && /^https?:$/.test(url.protocol) && url.href === url.origin + url.pathname) {
    return url.href.replace(/\/+$/, "");
  }
  return refuse(`${name} must be a URL such as https://flows.example.com, without a user, query or fragment.`);
}

function checkNumber(value: number, name: string, lowest: number, highest: number): number {
  if (Number.isInteger(value) && value >= lowest && value <= highest) return value;
  return refuse(`${name} must be a whole number from ${lowest} to ${highest}, without a unit.`);
}

function checkDays(days: number | undefined, name: string): number | undefined {
  return days === undefined ? undefined : checkNumber(days, name, 1, 36_500);
}

/** A password with a bare / ? or # would be read as a host and a port, and then be shown: no @ may follow the host. */
function toRedisUrl(given: string, name: string): string {
  const href = URL.parse(given.trim())?.href ?? "";
  if (/^rediss?:\/\/[^/?#]+(\/\d*)?(\?[^@#]*)?$/.test(href) && !/%(?![\da-f]{2})/i.test(href)) return href;
  return refuse(
    `${name} must have the form redis://user:password@host:6379/0, or rediss:// for TLS, ` +
      "with / as %2F, ? as %3F, # as %23 and % as %25 in the password.",
  );
}

/** `REDIS_URL` is ignored on the embedded database, since it may be meant for something else. */
function checkCluster(given: GivenSettings, nameOf: (name: SettingName) => string): ClusterSettings | undefined {
  const { databaseUrl, directDatabaseUrl, redisUrl, role = "all" } = given;
  const takeoverMs = checkNumber(given.takeoverMs ?? DEFAULT_TAKEOVER_MS, nameOf("takeoverMs"), 1000, HOUR_MS);
  if (databaseUrl === undefined) {
    if (directDatabaseUrl !== undefined) refuse(`${nameOf("directDatabaseUrl")} needs ${nameOf("databaseUrl")}.`);
    if (role === "all") return undefined;
    refuse(
      `${nameOf("role")} ${role} needs ${nameOf("databaseUrl")}: only one process can open the embedded database.`,
    );
  }
  return {
    directUrl: (directDatabaseUrl ?? databaseUrl).trim(),
    redisUrl: redisUrl === undefined ? undefined : toRedisUrl(redisUrl, nameOf("redisUrl")),
    takeoverMs,
  };
}

function checkDefaultProvider(
  given: DefaultProvider,
  nameOf: (name: SettingName) => string,
): DefaultProvider | undefined {
  const baseUrl = given.baseUrl ? toBaseUrl(given.baseUrl, nameOf("defaultProvider.baseUrl")) : undefined;
  const apiKey = given.apiKey?.trim() || undefined;
  if (apiKey !== undefined && !fitsHeader(apiKey)) {
    refuse(`${nameOf("defaultProvider.apiKey")} must be one line of ASCII, since it is sent in a header.`);
  }
  return baseUrl === undefined && apiKey === undefined ? undefined : { baseUrl, apiKey };
}

function checkLimits(given: Partial<Limits>, nameOf: (name: SettingName) => string): Limits {
  const limits = { ...DEFAULT_LIMITS };
  for (const name of Object.keys(limits) as (keyof Limits)[]) {
    limits[name] = checkNumber(given[name] ?? limits[name], nameOf(name), 1, HIGHEST_LIMITS[name]);
  }
  return limits;
}

/** Fills in the defaults, and refuses a wrong setting under the name that `nameOf` gives it. Opens nothing. */
export function checkSettings(given: GivenSettings, nameOf: (name: SettingName) => string): Settings {
  const { data = DEFAULT_DATA_FOLDER, databaseUrl, adminKey, secretKey, allowHosts = [], corsOrigins = [] } = given;
  if (data === "") refuse(`${nameOf("data")} must name a folder.`);
  if (adminKey !== undefined) checkAdminKey(adminKey, nameOf("adminKey"));
  if (secretKey !== undefined) checkSecretKey(secretKey, nameOf("secretKey"));
  const { spareSecretKey, grantHosts, grantModel } = given;
  if (spareSecretKey !== undefined) checkSecretKey(spareSecretKey, nameOf("spareSecretKey"));
  parseAllowHosts(allowHosts);
  return {
    data,
    database: databaseUrl === undefined ? { folder: data } : { url: databaseUrl },
    adminKey,
    secretKey,
    spareSecretKey,
    allowHosts,
    grantHosts,
    grantModel,
    corsOrigins: corsOrigins.map((entry) => toOrigin(entry, nameOf("corsOrigins"))),
    publicUrl: given.publicUrl === undefined ? undefined : toPublicUrl(given.publicUrl, nameOf("publicUrl")),
    defaultProvider: checkDefaultProvider(given.defaultProvider ?? {}, nameOf),
    ...checkAccessSettings(given, nameOf),
    role: given.role ?? "all",
    cluster: checkCluster(given, nameOf),
    maxExecutions: checkNumber(given.maxExecutions ?? DEFAULT_MAX_EXECUTIONS, nameOf("maxExecutions"), 1, 1_000_000),
    graceMs: checkNumber(given.graceMs ?? DEFAULT_GRACE_MS, nameOf("graceMs"), 0, 24 * HOUR_MS),
    keepSucceededDays: checkDays(given.keepSucceededDays, nameOf("keepSucceededDays")),
    keepFailedDays: checkDays(given.keepFailedDays, nameOf("keepFailedDays")),
    limits: checkLimits(given.limits ?? {}, nameOf),
  };
}
