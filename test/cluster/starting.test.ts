import { readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { readMigrations } from "../../src/store/drivers/migrate.js";
import { project } from "../cli/files.js";
import { redisUrl, serverUrl } from "../support/database.js";
import { complaints, endings, NO_TAKEOVER, newFleet, statusOf, times } from "../support/fleet.js";
import { chain, end, node } from "../support/graph.js";
import { hooked, send } from "../support/webhook.js";

describe.runIf(serverUrl).concurrent("instances that start", () => {
  test("together on an empty database share one schema, one workflow and one key", async (context) => {
    const fleet = await newFleet(context, { STEPGRAPH_TAKEOVER_MS: "6000", STEPGRAPH_SECRET_KEY: "" });
    const cwd = await project({ "flow.json": chain({ call: fleet.call("/call") }) });
    const roles = ["api", "worker", "worker", "api"];
    const servers = await Promise.all(roles.map((role) => fleet.serve(role, { cwd, args: ["--load", "flow.json"] })));

    const { nodes } = await servers[0].ask("{ workflows { nodes { id published { number } } } }");
    expect(nodes).toEqual([{ id: expect.any(String), published: { number: 1 } }]);
    const ids = await times(2, (index) => servers[index * 3].launch(nodes[0].id));
    expect(await endings(servers[0], ids)).toEqual(["SUCCEEDED", "SUCCEEDED"]);
    expect(readdirSync(fleet.home.data)).toEqual(["secret.key"]);
    expect(await fleet.sql`select from stepgraph.migrations`).toHaveLength((await readMigrations()).length);
    expect(await fleet.sql`select from pg_namespace where nspname = 'stepgraph_queue'`).toHaveLength(redisUrl ? 0 : 1);
    expect(servers.flatMap(complaints)).toEqual([]);

    await fleet.sql`insert into stepgraph.migrations (name, hash) values ('9999_from_the_future', '')`;
    await expect(fleet.serve("worker")).rejects.toThrow(/newer Stepgraph .* 9999_from_the_future/);
  });

  test("as a worker serve only their health, and as an API answer a webhook with the worker's result", async (context) => {
    const fleet = await newFleet(context, NO_TAKEOVER);
    const api = await fleet.serve("api");
    const child = await api.publish(chain({ call: fleet.call("/call"), end: end("{{ call.status }}") }));
    const sub = node("subworkflow", { workflowId: child });
    const id = await api.publish(hooked({}, { sub, end: end({ child: "{{ sub }}" }) }));
    const { webhookUrl } = await api.ask("query($id: ID!) { workflow(id: $id) { webhookUrl } }", { id });
    const url = new URL(webhookUrl, api.origin);

    const worker = await fleet.serve("worker");
    expect(await send(url.href)).toEqual([200, { child: 200 }]);
    const paths = ["/healthz", "/readyz", "/graphql", "/", url.pathname];
    expect(await Promise.all(paths.map((path) => statusOf(worker, path)))).toEqual([200, 200, 404, 404, 404]);
    expect(worker.stdout).toBe("");
  });
});
