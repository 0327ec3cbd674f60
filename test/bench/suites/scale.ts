import assert from "node:assert/strict";
import type { Bench } from "../bench.js";
import { chain, fan, relay } from "../documents.js";
import { adder } from "./running.js";

const VALIDATE = "query($document: JSON!) { validateWorkflow(document: $document) { code } }";

/** Large graphs and large values, each at two sizes, so that a cost that grows faster than its job shows. */
export async function scale(bench: Bench) {
  for (const size of [1_900, 19_000]) {
    const nodes = size.toLocaleString("en-US");
    const document = chain(size);
    await bench.latency(`validate ${nodes} nodes`, async () =>
      assert.deepEqual(await bench.ask(VALIDATE, { document }), []),
    );
    await bench.latency(`chain of ${nodes}`, await adder(bench, document, size));
    await bench.latency(`fan of ${nodes}`, await adder(bench, fan(size), size));
  }

  const id = await bench.publish(relay(10));
  for (const mib of [1, 10]) {
    const rows = Array.from({ length: mib * 16_384 }, (_, n) => ({ n, text: `row ${n} `.padEnd(44, "of the table ") }));
    const run = async () => assert.equal((await bench.run(id, rows)).output, rows.length);
    await bench.latency(`${mib} MiB through 10 nodes`, run);
  }
}
