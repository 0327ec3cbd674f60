import assert from "node:assert/strict";
import type { Bench } from "../bench.js";
import { documentOf, wires } from "../documents.js";
import { timeOnce } from "../load.js";

function roundTrip(fileName: string) {
  const nodes = [
    { id: "write", type: "format", config: { value: "{{ start }}", fileName } },
    { id: "read", type: "parse", config: { file: "{{ write.file }}" } },
    { id: "order", type: "list", config: { items: "{{ read.rows }}", sort: [{ field: "amount", direction: "desc" }] } },
  ];
  return documentOf(nodes, wires("start", "write", "read", "order", "end"), "{{ [order.count, order.first.id] }}");
}

const rowsOf = (length: number) =>
  Array.from({ length }, (_, n) => ({
    id: `c${n}`,
    name: `Customer, no. ${n}`,
    email: `c${n}@example.com`,
    amount: n / 4,
  }));

/** A table written to a file, read back and sorted, at two sizes. */
export async function data(bench: Bench) {
  for (const format of ["csv", "xlsx"]) {
    const id = await bench.publish(roundTrip(`table.${format}`));
    await bench.run(id, rowsOf(1000));
    for (const size of [5000, 50_000]) {
      const rows = rowsOf(size);
      const ms = await timeOnce(async () =>
        assert.deepEqual((await bench.run(id, rows)).output, [size, `c${size - 1}`]),
      );
      bench.report(`${size.toLocaleString("en-US")} rows to ${format}, back and sorted (ms)`, ms);
    }
  }
}
