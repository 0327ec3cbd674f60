import { distance } from "fastest-levenshtein";
import { ALLOW_HOSTS_VARIABLE } from "../adapters/http/allow-hosts.js";
import { StepgraphError } from "../errors/stepgraph-error.js";
import { quote } from "../graph/diagnostic.js";
import { checkSettings, type Settings } from "../library/settings.js";
import { ACCESS_VARIABLES } from "../runtime/access/access-settings.js";
import type { Role } from "../runtime/work/defaults.js";
import { LIMIT_VARIABLES } from "../values/limits.js";

const PREFIX = "STEPGRAPH_";

export const VARIABLES = {
  databaseUrl: "DATABASE_URL",
  adminKey: "STEPGRAPH_ADMIN_KEY",
  secretKey: "STEPGRAPH_SECRET_KEY",
  spareSecretKey: "STEPGRAPH_SPARE_SECRET_KEY",
  allowHosts: ALLOW_HOSTS_VARIABLE,
  grantHosts: "STEPGRAPH_GRANT_HOSTS",
  grantModel: "STEPGRAPH_GRANT_MODEL",
  corsOrigins: "STEPGRAPH_CORS_ORIGINS",
  publicUrl: "STEPGRAPH_PUBLIC_URL",
  "defaultProvider.baseUrl": "OPENAI_BASE_URL",
  "defaultProvider.apiKey": "OPENAI_API_KEY",
  directDatabaseUrl: "STEPGRAPH_DIRECT_DATABASE_URL",
  redisUrl: "REDIS_URL",
  maxExecutions: "STEPGRAPH_MAX_EXECUTIONS",
  takeoverMs: "STEPGRAPH_TAKEOVER_MS",
  graceMs: "STEPGRAPH_GRACE_MS",
  keepSucceededDays: "STEPGRAPH_KEEP_SUCCEEDED_DAYS",
  keepFailedDays: "STEPGRAPH_KEEP_FAILED_DAYS",
  logLevel: "STEPGRAPH_LOG_LEVEL",
  ...ACCESS_VARIABLES,
  ...LIMIT_VARIABLES,
};

const LOG_LEVELS = ["debug", "info", "warn", "error", "silent"];

/** An empty variable counts as unset. */
function read(variable: string): string | undefined {
  return process.env[variable] || undefined;
}

function readNumber(variable: string): number | undefined {
  const text = read(variable);
  return text === undefined ? undefined : Number(text);
}

function readSwitch(variable: string): boolean | undefined {
  const text = read(variable)?.trim().toLowerCase();
  if (text === undefined || text === "false") return undefined;
  if (text === "true") return true;
  throw new StepgraphError("BAD_USER_INPUT", `${variable} must be true or false.`);
}

function readList(variable: string): string[] {
  const entries = read(variable)?.split(",") ?? [];
  return entries.map((entry) => entry.trim()).filter((entry) => entry !== "");
}

/** A misspelt variable would quietly leave its default. Others may share the prefix: Kubernetes sets some. */
function refuseSlips(): void {
  const known = Object.values(VARIABLES);
  for (const name of Object.keys(process.env)) {
    if (!name.startsWith(PREFIX) || known.includes(name)) continue;
    const meant = known.find((each) => distance(each.replace(PREFIX, ""), name.slice(PREFIX.length)) <= 2);
    if (meant === undefined || read(meant) !== undefined) continue;
    throw new StepgraphError("BAD_USER_INPUT", `There is no setting ${name}. Did you mean ${meant}?`);
  }
}

/** The checked settings, from the environment and the flags `--data` and `--role`. */
export function readSettings(data?: string, role?: Role): Settings {
  refuseSlips();
  const limits = Object.entries(LIMIT_VARIABLES).map(([name, variable]) => [name, readNumber(variable)] as const);
  const given = {
    data,
    databaseUrl: read(VARIABLES.databaseUrl),
    adminKey: read(VARIABLES.adminKey),
    secretKey: read(VARIABLES.secretKey),
    spareSecretKey: read(VARIABLES.spareSecretKey),
    allowHosts: readList(VARIABLES.allowHosts),
    grantHosts: readList(VARIABLES.grantHosts),
    grantModel: readList(VARIABLES.grantModel),
    corsOrigins: readList(VARIABLES.corsOrigins),
    publicUrl: read(VARIABLES.publicUrl),
    defaultProvider: {
      baseUrl: read(VARIABLES["defaultProvider.baseUrl"]),
      apiKey: read(VARIABLES["defaultProvider.apiKey"]),
    },
    jwt: {
      jwksUrl: read(VARIABLES["jwt.jwksUrl"]),
      issuer: read(VARIABLES["jwt.issuer"]),
      audience: read(VARIABLES["jwt.audience"]),
      tenantClaim: read(VARIABLES["jwt.tenantClaim"]),
      scopesClaim: read(VARIABLES["jwt.scopesClaim"]),
      allowDefaultTenant: readSwitch(VARIABLES["jwt.allowDefaultTenant"]),
    },
    keyLimits: {
      requestsPerMinute: readNumber(VARIABLES["keyLimits.requestsPerMinute"]),
      subscriptions: readNumber(VARIABLES["keyLimits.subscriptions"]),
    },
    role,
    directDatabaseUrl: read(VARIABLES.directDatabaseUrl),
    redisUrl: read(VARIABLES.redisUrl),
    maxExecutions: readNumber(VARIABLES.maxExecutions),
    takeoverMs: readNumber(VARIABLES.takeoverMs),
    graceMs: readNumber(VARIABLES.graceMs),
    keepSucceededDays: readNumber(VARIABLES.keepSucceededDays),
    keepFailedDays: readNumber(VARIABLES.keepFailedDays),
    limits: Object.fromEntries(limits),
  };
  return checkSettings(given, (name) => (name === "data" || name === "role" ? `--${name}` : VARIABLES[name]));
}

export function readLogLevel(): string {
  const written = read(VARIABLES.logLevel) ?? "info";
  const level = written.trim().toLowerCase();
  if (LOG_LEVELS.includes(level)) return level;
  const message = `${VARIABLES.logLevel} must be one of ${LOG_LEVELS.join(", ")}, not ${quote(written)}.`;
  throw new StepgraphError("BAD_USER_INPUT", message);
}
