import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { readLogLevel, readSettings, VARIABLES } from "../../src/cli/environment.js";
import { createStepgraph } from "../../src/index.js";
import { DEFAULT_LIMITS } from "../../src/values/limits.js";

function set(variables: Record<string, string>) {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
}

beforeEach(() => set(Object.fromEntries(Object.values(VARIABLES).map((name) => [name, ""]))));
afterEach(() => void vi.unstubAllEnvs());

test("empty variables leave the defaults", () => {
  expect(readSettings()).toEqual({
    data: ".stepgraph",
    database: { folder: ".stepgraph" },
    allowHosts: [],
    grantHosts: [],
    grantModel: [],
    corsOrigins: [],
    role: "all",
    maxExecutions: 1000,
    graceMs: 30_000,
    limits: DEFAULT_LIMITS,
  });
  expect(readLogLevel()).toBe("info");
});

test("values are read as people write them", () => {
  set({
    STEPGRAPH_ALLOW_HOSTS: " db.internal, 10.0.0.0/8,",
    STEPGRAPH_CORS_ORIGINS: "https://App.example.com/, https://b.example:443",
    STEPGRAPH_MAX_DEPTH: " 50 ",
    STEPGRAPH_LOG_LEVEL: "WARN",
  });
  expect(readSettings()).toMatchObject({
    allowHosts: ["db.internal", "10.0.0.0/8"],
    corsOrigins: ["https://app.example.com", "https://b.example"],
    limits: { ...DEFAULT_LIMITS, maxDepth: 50 },
  });
  expect(readLogLevel()).toBe("warn");
});

test.for<[string, string, RegExp]>([
  ["STEPGRAPH_ADMIN_KEY", "hunter2", /^STEPGRAPH_ADMIN_KEY must have at least 16/],
  ["STEPGRAPH_ADMIN_KEY", "hunter2 with spaces in it", /^STEPGRAPH_ADMIN_KEY .* without spaces/],
  ["STEPGRAPH_SECRET_KEY", "hunter2".repeat(4), /^STEPGRAPH_SECRET_KEY must have at least 32/],
  ["STEPGRAPH_ALLOW_HOSTS", "http://db.internal", /^STEPGRAPH_ALLOW_HOSTS has the entry/],
  ["STEPGRAPH_CORS_ORIGINS", "*", /^STEPGRAPH_CORS_ORIGINS has the entry "\*"/],
  ["STEPGRAPH_CORS_ORIGINS", "https://*.example.com", /is no origin/],
  ["STEPGRAPH_CORS_ORIGINS", "localhost:5173", /is no origin/],
  ["STEPGRAPH_CORS_ORIGINS", "https://example.com/app", /is no origin/],
  ["STEPGRAPH_MAX_BODY_BYTES", "32MB", /^STEPGRAPH_MAX_BODY_BYTES must be a whole number .* without a unit/],
  ["STEPGRAPH_MAX_NODES", "0", /^STEPGRAPH_MAX_NODES must be a whole number from 1/],
  ["STEPGRAPH_MAX_DEPTH", "100000", /^STEPGRAPH_MAX_DEPTH must be a whole number from 1 to 1000,/],
  ["STEPGRAPH_MAX_EXECUTIONS", "0", /^STEPGRAPH_MAX_EXECUTIONS must be a whole number from 1 /],
  ["STEPGRAPH_TAKEOVER_MS", "6", /^STEPGRAPH_TAKEOVER_MS must be a whole number from 1000 /],
  ["STEPGRAPH_GRACE_MS", "30s", /^STEPGRAPH_GRACE_MS must be a whole number from 0 .* without a unit/],
  [
    "STEPGRAPH_DIRECT_DATABASE_URL",
    "postgres://me:hunter2@db/app",
    /^STEPGRAPH_DIRECT_DATABASE_URL needs DATABASE_URL/,
  ],
  ["STEPGRAPH_REDIS_URL", "redis://:hunter2@cache", /Did you mean REDIS_URL\?/],
  ["STEPGRAPH_LOG_LEVEL", "loud", /^STEPGRAPH_LOG_LEVEL must be one of/],
  ["STEPGRAPH_ALLOWED_HOSTS", "db.internal", /Did you mean STEPGRAPH_ALLOW_HOSTS\?/],
  ["STEPGRAPH_DATABASE_URL", "postgres://me:hunter2@db/app", /Did you mean DATABASE_URL\?/],
])("%s=%s is refused, and no key or password is shown", ([name, value, message]) => {
  set({ [name]: value });
  const read = () => [readSettings(), readLogLevel()];
  expect(read).toThrow(message);
  expect(read).not.toThrow(/hunter2/);
});

test("other variables with our prefix, as Kubernetes sets them, are left alone", () => {
  set({ STEPGRAPH_PORT: "tcp://10.0.0.1:4000", STEPGRAPH_SERVICE_HOST: "10.0.0.1" });
  expect(readSettings().data).toBe(".stepgraph");
});

test.for(["api", "worker"] as const)("the role %s is refused on the embedded database", async (role) => {
  expect(() => readSettings(undefined, role)).toThrow(`--role ${role} needs DATABASE_URL`);
  await expect(createStepgraph({ role })).rejects.toThrow(`options.role ${role} needs options.databaseUrl`);
});

test.for([{ maxExecutions: 0 }, { takeoverMs: 6 }, { graceMs: -1 }, { redisUrl: "cache:6379" }, { role: "both" }])(
  "the library refuses %o by its name",
  async (option) => {
    const opening = createStepgraph({ databaseUrl: "postgres://me@127.0.0.1:1/app", ...(option as object) });
    await expect(opening).rejects.toThrow(Object.keys(option)[0]);
  },
);

test.for([
  "cache:6379",
  "http://:hunter2@cache",
  "redis://me:123/hunter2@cache",
  "redis://me:123#hunter2@cache",
  "redis://me:123?hunter2@cache",
  "redis://:hunter2%@cache",
  "redis://:hunter2@cache/first",
])("REDIS_URL=%s is refused without its password, but only beside DATABASE_URL", (url) => {
  set({ REDIS_URL: url });
  expect(readSettings().cluster).toBeUndefined();
  set({ DATABASE_URL: "postgres://me@db/app" });
  expect(readSettings).toThrow(/^REDIS_URL must have the form/);
  expect(readSettings).not.toThrow(/hunter2/);
});

test("a REDIS_URL may have TLS, a user, a database and parameters", () => {
  const redisUrl = "rediss://me:a%2Fb@cache:6380/2?family=6";
  set({ DATABASE_URL: "postgres://me@db/app", REDIS_URL: `${redisUrl}\n` });
  expect(readSettings().cluster).toEqual({ directUrl: "postgres://me@db/app", redisUrl, takeoverMs: 6000 });
});
