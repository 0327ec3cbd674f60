import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { newFolder, newServerLocation, serverUrl } from "../support/database.js";
import { chain, node, post } from "../support/graph.js";
import { hang, startMockService } from "../support/mock-service.js";
import { Command, PROJECT, ServerProcess, until } from "../support/server-process.js";

const page = readFileSync(join(PROJECT, "docs/deployment.md"), "utf8");
const mock = await startMockService();
afterAll(() => mock.close());

/** Runs the page's line that begins with that program. */
async function follow(program: string, url: string, cwd: string): Promise<void> {
  const [line] = new RegExp(`^${program} .*$`, "m").exec(page.replaceAll("\\\n", "")) ?? ["false"];
  const { hostname, port, username, password, pathname } = new URL(url);
  const env = {
    PGHOST: hostname,
    PGPORT: port,
    PGUSER: username,
    PGPASSWORD: decodeURIComponent(password),
    PGDATABASE: pathname.slice(1),
  };
  expect(await new Command(["-c", line], { env, cwd }, "sh").exited).toMatchObject({ code: 0, stderr: "" });
}

test.skipIf(!serverUrl)("a dump of a live database is restored, and its runs go on from there", async () => {
  const [live, restored, cwd] = await Promise.all([newServerLocation(), newServerLocation(), newFolder()]);
  const first = await ServerProcess.start({ home: { data: cwd, env: { DATABASE_URL: live.url } } });
  const paid = node("wait_event", { key: "paid" });
  const waiting = await first.launch(
    await first.publish(chain({ bill: post(mock.url("/bill")), paid, ship: post(mock.url("/ship")) })),
  );
  mock.on("/slow", ({ count }) => (count === 1 ? hang() : undefined));
  const running = await first.launch(await first.publish(chain({ slow: post(mock.url("/slow")) })));
  await until(async () => mock.calls("/bill").length && mock.calls("/slow").length);
  await until(async () => (await first.execution(waiting)).status === "WAITING");

  await follow("pg_dump", live.url, cwd);
  expect(readdirSync(cwd)).toContain("stepgraph.dump");
  const pay = 'mutation { sendEvent(key: "paid") }';
  await first.ask(pay);
  await first.ended(waiting);
  await first.kill();

  await follow("pg_restore", restored.url, cwd);
  const second = await ServerProcess.start({ home: { data: cwd, env: { DATABASE_URL: restored.url } } });
  expect((await second.execution(waiting)).status).toBe("WAITING");
  await second.ask(pay);
  for (const id of [waiting, running]) expect((await second.ended(id)).status).toBe("SUCCEEDED");

  const keysOf = (path: string) => mock.calls(path).map(({ headers }) => headers["idempotency-key"]);
  expect(keysOf("/bill")).toHaveLength(1);
  for (const path of ["/ship", "/slow"]) expect(keysOf(path)).toEqual([expect.any(String), keysOf(path)[0]]);
});
