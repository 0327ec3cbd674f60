import { randomBytes } from "node:crypto";
import fc from "fast-check";
import { expect, test } from "vitest";
import { anyJson, nested } from "../../support/any-json.js";
import { assign, chain, end, node, numbered, set, wait } from "../../support/graph.js";
import { useRuntimes } from "../../support/runtime.js";

const world = useRuntimes();

test("any JSON is read back as it was, as an input, an output and a variable", async () => {
  const [writer, reader] = [await world.open(), await world.open()];
  const nodes = {
    a: set("{{ start }}"),
    b: wait(1),
    c: assign({ name: "v", value: "{{ b }}" }),
    end: end("{{ c.v }}"),
  };
  const workflow = await writer.publish(chain(nodes));
  const values = [
    ...fc.sample(anyJson, { seed: 3, numRuns: 200 }),
    nested(190),
    JSON.parse(`{"__proto__":"${"x".repeat(3000)}"}`),
  ];

  const checks = values.map(async (value) => {
    const execution = await reader.executions.get(await writer.finish(workflow, value));
    const [{ node: run }] = (await reader.history.nodeRuns(execution, { nodeId: "a" })).edges;
    const read = [
      reader.history.input(execution),
      reader.history.output(execution),
      run.input(),
      run.output(),
      reader.history.variables(execution),
    ];
    // As text, so that the order of keys counts too.
    expect(JSON.stringify(await Promise.all(read))).toBe(
      JSON.stringify([value, value, { values: value }, value, { v: value }]),
    );
  });
  await Promise.all(checks);
});

const noise = (length: number) => randomBytes(length / 2).toString("hex");

test.each([
  ["a text", noise(200_000)],
  ["a list of small rows", Array.from({ length: 2000 }, () => ({ id: noise(90) }))],
  ["an object of large parts", { a: [noise(100_000)], b: noise(100_000) }],
])("%s is sent and stored once, however many nodes pass it on or wrap it", async (_, value) => {
  const runtime = await world.open();
  const wrapping = (index: number) => [set({ index, value: "{{ start }}" }), node("merge"), wait(1)][index % 3];
  const execution = await runtime.run(chain({ ...numbered(30, wrapping), end: end("{{ $input.value }}") }), value);

  expect(await runtime.history.output(execution)).toEqual(value);
  expect(runtime.tap.written).toBeLessThan(1.5 * 200_000);
  expect((await world.dump()).length).toBeLessThan(1.5 * 200_000);
});

test("a large value is not stored again by the process that takes the run over", async () => {
  const first = await world.open();
  const workflow = await first.publish(chain({ a: set("{{ start }}") }));
  const value = noise(200_000);
  const session = await first.debugSessions.start("default", { workflowId: workflow.id, input: value });
  for (let step = 0; step < 3; step++) await (await world.open()).debugSessions.step(session);

  expect(await first.history.output(await first.executions.get(session.execution))).toBe(value);
  expect(await world.query("select count(*)::int from stepgraph.journal_values")).toEqual([{ count: 1 }]);
});

test("the items of a stored list are counted without loading it", async () => {
  const runtime = await world.open();
  const execution = await runtime.run(chain({}), new Array(50_000).fill(1));
  runtime.tap.read = 0;
  const counts = (await runtime.events(execution)).flatMap((event) => ("itemCount" in event ? [event.itemCount] : []));
  expect(counts).toEqual([50_000, 50_000]);
  expect(runtime.tap.read).toBeLessThan(5000);
});
