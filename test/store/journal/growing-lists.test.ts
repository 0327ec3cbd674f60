import fc from "fast-check";
import { expect, test } from "vitest";
import { newId } from "../../../src/store/ids.js";
import { countItems } from "../../../src/store/journal/packed.js";
import { Packer } from "../../../src/store/journal/packer.js";
import { createStore } from "../../../src/store/store.js";
import { journalValues } from "../../../src/store/tables/journal.js";
import { sizeOf } from "../../../src/values/extent.js";
import type { Json } from "../../../src/values/json.js";
import { assign, end, graph, inside, node } from "../../support/graph.js";
import { useRuntimes } from "../../support/runtime.js";

const world = useRuntimes();

const items = fc.oneof(
  {
    arbitrary: fc.oneof(
      fc.nat(3),
      fc.nat(150).map((length) => ({ text: "x".repeat(length) })),
    ),
    weight: 60,
  },
  fc.nat(9).map((digit) => String(digit).repeat(3000)),
);

/** Mostly the latest list grows. Now and then an older one does, or one is cut short or changed in the middle. */
const steps = fc.record({
  back: fc.oneof({ arbitrary: fc.constant(0), weight: 15 }, fc.nat(20)),
  change: fc.oneof({ arbitrary: fc.constant("none"), weight: 40 }, fc.constantFrom("cut", "swap")),
  added: fc.array(items, { maxLength: 5 }),
});

test("a list that grows by appending is measured rightly and read back at every length", async () => {
  const { values } = createStore(world.database);
  let joined = 0;
  const property = fc.asyncProperty(fc.noBias(fc.array(steps, { minLength: 100, maxLength: 300 })), async (story) => {
    const lists: Json[][] = [[]];
    for (const { back, change, added } of story) {
      const list = lists[Math.max(lists.length - 1 - back, 0)];
      const base =
        change === "cut"
          ? list.slice(0, -3)
          : change === "swap"
            ? list.toSpliced(list.length >> 1, 1, "swapped")
            : list;
      lists.push([...base, ...added]);
    }
    expect(lists.map(sizeOf)).toEqual(lists.map((list) => JSON.stringify(list).length));

    const [packer, execution] = [new Packer(), { tenant: "default", id: newId() }];
    const packed = JSON.parse(JSON.stringify(lists.map(packer.pack)));
    const rows = packer
      .takeRows()
      .map(({ digest, text }) => ({ executionId: execution.id, tenant: "default", digest, value: text }));
    await world.database.orm.insert(journalValues).values(rows).onConflictDoNothing();
    const read = await Promise.all(packed.map((each: never) => values.unpack(execution, each)));
    expect(lists.findIndex((list, index) => JSON.stringify(list) !== JSON.stringify(read[index]))).toBe(-1);
    expect(packed.map(countItems)).toEqual(lists.map(({ length }) => length));
    joined += packed.filter((each: object) => "pieces" in each).length;
  });
  await fc.assert(property, { seed: 2027, numRuns: 12 });
  expect(joined).toBeGreaterThan(500);
});

const row = "{ index: $index, text: 'x'.repeat(100) }";

test.each([
  ["a variable", null, assign({ name: "rows", operation: "append", value: `{{ (${row}) }}` }), "$vars.rows"],
  ["a loop's state", `{{ [...$state, ${row}] }}`, node("merge"), "loop.state"],
])("what is stored of a list that grows in %s is near linear", async (_, next, a, result) => {
  const runtime = await world.open();
  const loop = node("while_loop", { state: [], condition: "$index < start", maxIterations: 5000, next });
  const nodes = { loop, ...inside("loop", { a }), end: end(`{{ ${result} }}`) };
  const workflow = await runtime.publish({ ...graph(nodes, "start > loop > end"), variables: { rows: [] } });
  const writtenFor = async (rounds: number) => {
    runtime.tap.written = 0;
    const output = await runtime.outputOf(await runtime.finish(workflow, rounds));
    expect(output).toEqual(Array.from({ length: rounds }, (_, index) => ({ index, text: "x".repeat(100) })));
    return runtime.tap.written;
  };
  expect((await writtenFor(2000)) / (await writtenFor(200))).toBeLessThan(13);
});
