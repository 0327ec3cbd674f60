import assert from "node:assert/strict";
import { Pool } from "undici";
import { type Bench, CLIENTS } from "../bench.js";
import { chain } from "../documents.js";

/** One workflow, started through its webhook and through GraphQL. */
export async function webhooks(bench: Bench) {
  const document = chain(10);
  const nodes = document.nodes.map((node) =>
    node.type === "start" ? { ...node, config: { ...node.config, triggers: [{ type: "webhook" }] } } : node,
  );
  const id = await bench.publish({ ...document, nodes });
  const { webhookUrl: path } = await bench.ask("query($id: ID!) { workflow(id: $id) { webhookUrl } }", { id });
  const pool = new Pool(bench.server.origin, { connections: CLIENTS });
  const headers = { "content-type": "application/json" };
  const ways = {
    "its webhook": async (n: number) => {
      const { body } = await pool.request({ method: "POST", path, headers, body: JSON.stringify({ n }) });
      assert.equal(await body.json(), n + 10);
    },
    GraphQL: async (n: number) => assert.equal((await bench.run(id, { n })).output, n + 10),
  };
  for (const [way, run] of Object.entries(ways)) {
    await bench.throughput(`chain of 10 with a webhook, by ${way}`, run);
    await bench.latency(`chain of 10 with a webhook, by ${way}`, run);
  }
  await pool.destroy();
}
