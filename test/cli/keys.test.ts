import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { afterAll, expect, test } from "vitest";
import { createStepgraph } from "../../src/index.js";
import { clientOf } from "../support/api-server.js";
import { outcomeOf } from "../support/keys.js";
import { collect } from "../support/runtime.js";
import { ADMIN_KEY, newHome, stepgraph } from "../support/server-process.js";

const { data, env } = await newHome();
const keyLimits = { requestsPerMinute: 1000 };
const library = await createStepgraph({ data, databaseUrl: env.DATABASE_URL, adminKey: ADMIN_KEY, keyLimits });
const server = createServer((await library.handler()).handleRequest).listen(0, "127.0.0.1");
await once(server, "listening");
const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
afterAll(async () => {
  await library.close({ graceMs: 0 });
  server.close();
});

const keys = (...args: string[]) =>
  stepgraph(["keys", ...args, "--server", origin], { env: { STEPGRAPH_ADMIN_KEY: ADMIN_KEY } });
const tryOut = (secret: string) => outcomeOf(clientOf(origin, secret), "{ workflows { nodes { id } } }");

test("the command makes, lists and revokes a key", async () => {
  const made = await keys("create", "--tenant", "acme", "--scopes", "read, execute", "--name", "Web shop");
  expect(made.stdout).toMatch(/^sgk_\S+\n$/);
  expect(await tryOut(made.stdout.trim())).toEqual({ nodes: [] });
  const [, id] = /^(\S+) +acme +READ,EXECUTE +active +Web shop$/m.exec((await keys("list")).stdout) ?? [];
  expect(await keys("revoke", id)).toMatchObject({ code: 0, stdout: `Revoked ${id}.\n` });
  expect(await tryOut(made.stdout.trim())).toBe("UNAUTHENTICATED");
  expect(await keys("create", "--scopes", "reed")).toMatchObject({ code: 2, stderr: /no scope "reed"/ });
});

test("the library makes, lists and revokes a key", async () => {
  const expiresAt = new Date("2999-01-01");
  const { secret, ...key } = await library.keys.create({ tenant: "globex", scopes: ["READ"], expiresAt });
  expect(await tryOut(secret)).toEqual({ nodes: [] });
  expect(await collect(library.keys.list({ tenant: "globex" }))).toEqual([{ ...key, expiresAt }]);
  expect(await library.keys.revoke(key.id)).toBe(true);
  expect(await tryOut(secret)).toBe("UNAUTHENTICATED");
});
