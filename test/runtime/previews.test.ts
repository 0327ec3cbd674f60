import { expect, test, vi } from "vitest";
import { ExecutionState } from "../../src/engine/state.js";
import { Previews } from "../../src/runtime/history/previews.js";
import { DEFAULT_TENANT } from "../../src/runtime/tenants.js";
import { createStore } from "../../src/store/store.js";
import { assign, chain, edge, graph, inside, looping, node, post, set, when } from "../support/graph.js";
import { useRuntimes } from "../support/runtime.js";

const world = useRuntimes();
const each = (more = {}) => node("for_each", { items: "{{ start }}", ...more });
const numbers = (length: number) => Array.from({ length }, (_, n) => n);

/** The value, or else the error. */
const trying =
  ({ previews }, execution) =>
  async (nodeId: string, template: string, place = {}) => {
    const { value, error } = await (await previews.at(execution, { nodeId, ...place })).evaluate(template);
    return error ?? value;
  };

test("every node of every round is shown what it saw, in whatever order they are asked for", async () => {
  const runtime = await world.open();
  const seen = "{{ [$vars.sum, $now, $item, $index, outer.item, $input] }}";
  const document = graph(
    {
      outer: each({ concurrency: 2 }),
      ...inside("outer", { inner: node("for_each", { items: "{{ $item }}" }) }),
      ...inside("inner", { block: node("parallel"), add: assign({ name: "sum", value: "{{ $vars.sum + $item }}" }) }),
      ...inside("block", { look: set({ seen }) }),
    },
    "start > outer > end",
    "block > add",
  );
  const execution = await runtime.run({ ...document, variables: { sum: 0 } }, [[1, 2], [3], [4, 5]]);
  const runs = (await runtime.history.nodeRuns(execution, { nodeId: "look" })).edges.map(({ node }) => node);
  expect(runs).toHaveLength(5);
  for (const order of [runs, runs.toReversed()]) {
    const at = trying(await world.open(), execution);
    for (const run of order)
      expect({ seen: await at("look", seen, { iteration: run.iteration }) }).toEqual(await run.output());
  }
});

test("the failed round is chosen, with the run's own error, and later rounds still have their item", async () => {
  const runtime = await world.open();
  const body = { a: set({ v: "{{ $item.n }}" }), b: set({}) };
  const execution = await runtime.run(looping(each(), body), [{ n: 1 }, { m: 2 }, { n: 3 }]);
  const at = trying(runtime, execution);
  expect(await at("a", "{{ $item.n }}")).toBe((await runtime.errorOf(execution)).message);
  expect((await runtime.previews.at(execution, { nodeId: "b" })).iteration).toEqual([1]);
  expect(await at("b", "{{ a.v }}")).toBe('"a" has no value here: it failed or was stopped.');
  expect(await at("b", "{{ [$item.n, start.length] }}", { iteration: [2] })).toEqual([3, 3]);
  expect(await at("b", "{{ a.v }}", { iteration: [2] })).toBe('"a" has no value here: it has not run.');
  expect(await at("end", "{{ loop }}")).toBe('"loop" has no value here: it failed or was stopped.');
});

test("in a run that succeeded, a round that failed comes before the last", async () => {
  const runtime = await world.open();
  const document = looping(each({ onItemError: "null" }), { a: set({ v: "{{ $item.n }}" }) });
  expect(await trying(runtime, await runtime.run(document, [{ n: 1 }, {}, { n: 3 }]))("a", "{{ $index }}")).toBe(1);
  expect(await trying(runtime, await runtime.run(document, [{ n: 1 }, { n: 3 }]))("a", "{{ $item.n }}")).toBe(3);
  expect(await trying(runtime, await runtime.run(document, []))("a", "{{ $item }}")).toContain("has not begun");
});

test("a skipped node sees what would have arrived, and is null to the nodes after it", async () => {
  const runtime = await world.open();
  const nodes = { check: when("start.n > 5"), yes: set({ v: 1 }), no: set({ v: 2 }), later: set({}) };
  const document = graph(nodes, "start > check", "check.true > yes > end", "check.false > no > later > end");
  const at = trying(runtime, await runtime.run(document, { n: 9 }));
  expect(await at("no", "{{ $input }}")).toEqual(await at("yes", "{{ $input }}"));
  expect(await at("later", "{{ $input }}")).toContain('Nothing arrived at "later"');
  expect(await at("end", "{{ [no, $input] }}")).toEqual([null, { v: 1 }]);
});

test("a loop's own fields see its round", async () => {
  const runtime = await world.open();
  const loop = node("while_loop", { state: 1, condition: "$state < 4", next: "{{ twice.v }}" });
  const at = trying(runtime, await runtime.run(looping(loop, { twice: set({ v: "{{ $state * 2 }}" }) })));
  expect(await at("loop", "{{ [$state, twice.v] }}", { field: "config.next" })).toEqual([2, 4]);
  expect(await at("loop", "{{ $state }}", { field: "config.condition", iteration: [2] })).toBe(4);
  await expect(at("twice", "", { iteration: [2] })).rejects.toThrow('The loop "loop" has no round 2; its last is 1.');
});

test("a secret is masked, and one that is missing fails as in a run", async () => {
  const runtime = await world.open();
  await runtime.secrets.set(DEFAULT_TENANT, "KEY", "hunter2-hunter2");
  const execution = await runtime.run(chain({ call: post(world.mock.url("/")) }));
  const at = trying(runtime, execution);
  expect(await at("call", "Bearer {{ $secrets.KEY }}")).toBe("Bearer ***");
  expect(await at("call", "{{ $secrets.NONE }}")).toContain('There is no secret "NONE"');
  expect(await at("end", "{{ $secrets.KEY }}")).toContain("$secrets can be read only");
  const namesAt = async (nodeId) => (await runtime.previews.at(execution, { nodeId })).names({ path: ["$secrets"] });
  expect((await namesAt("call")).names).toMatchObject([{ expression: "$secrets.KEY", shape: { sample: "***" } }]);
  expect((await namesAt("end")).error).toBe('"$secrets" is not in scope at "end".');
});

test("under another version, new and rewired nodes get the execution's values by id", async () => {
  const runtime = await world.open();
  const nodes = {
    a: set({ v: 1 }),
    b: set({ v: 2 }),
    loop: each(),
    ...inside("loop", { c: set({ v: "{{ $item }}" }) }),
  };
  const workflow = await runtime.publish(graph(nodes, "start > a > b > loop > end"));
  const execution = await runtime.finish(workflow, [7, 8]);
  const added = { fresh: set({}), picky: set({}), ...inside("loop", { d: set({}) }) };
  const conditional = [edge("a", "picky", { condition: "$value.v > 1" }), "b > picky"];
  await runtime.workflows.update(
    workflow,
    graph({ ...nodes, ...added }, "start > b > a > loop > fresh > end", "c > d", ...conditional),
  );
  const at = trying(runtime, execution);
  const version = 2;
  expect(await at("a", "{{ b.v }}")).toContain("is not upstream");
  expect(await at("a", "{{ [b.v, $input.v] }}", { version })).toEqual([2, 2]);
  expect(await at("picky", "{{ $inputs }}", { version })).toEqual([{ v: 2 }]);
  expect(await at("d", "{{ [$input.v, a.v] }}", { version })).toEqual([8, 1]);
  expect(await at("d", "{{ c.v }}", { version, iteration: [0] })).toBe(7);
  expect(await at("fresh", "{{ $input.results.length }}", { version })).toBe(2);
  expect(await at("end", "{{ fresh }}", { version })).toContain("the execution ran version 1, which lacks it");
});

test("a node that was not run can take its value from elsewhere", async () => {
  const runtime = await world.open();
  const execution = await runtime.run(chain({ a: set({}, { disabled: true }), b: set({}) }));
  const earlierValue = async (_, nodeId, iteration) => ({ nodeId, iteration });
  const previews = new Previews({ ...runtime, store: createStore(world.database), earlierValue });
  const lent = { nodeId: "a", iteration: [] };
  expect(await trying({ previews }, execution)("b", "{{ [start, a, $input] }}")).toEqual([null, lent, lent]);
});

test("a preview follows a session from step to step", async () => {
  const runtime = await world.open();
  const workflow = await runtime.publish(looping(each(), { a: set({ v: "{{ $item }}" }), b: set({}) }));
  const session = await runtime.debugSessions.start(DEFAULT_TENANT, { workflowId: workflow.id, input: [5, 6] });
  const at = trying(runtime, session.execution);
  const seen = [];
  for (let step = 0; step < 6; step++) {
    seen.push(await at("b", "{{ a.v }}"));
    await runtime.debugSessions.step({ tenant: DEFAULT_TENANT, id: session.id }, {});
  }
  const notYet = '"a" has no value here: it has not run.';
  expect(seen).toEqual([notYet, notYet, notYet, 5, notYet, 6]);
});

test("a journal is folded once, and only as far as it is needed", async () => {
  const runtime = await world.open();
  const at = trying(runtime, await runtime.run(looping(each(), { a: set({}) }), numbers(1000)));
  const apply = vi.spyOn(ExecutionState.prototype, "apply");
  const typed = await Promise.all([1, 2, 3].map((n) => at("a", `{{ $item + ${n} }}`, { iteration: [500] })));
  expect(typed).toEqual([501, 502, 503]);
  expect(apply.mock.calls.length).toBeGreaterThan(1500);
  expect(apply.mock.calls.length).toBeLessThan(1520);
  apply.mockClear();
  expect(await at("a", "{{ $item }}", { iteration: [500] })).toBe(500);
  expect(apply).not.toHaveBeenCalled();
  expect(await at("a", "{{ $item }}", { iteration: [501] })).toBe(501);
  expect(apply).toHaveBeenCalledTimes(3);
  expect(await at("a", "{{ $item }}")).toBe(999);
});

test("another tenant gets nothing, not even from the cache", async () => {
  const runtime = await world.open();
  const execution = await runtime.run(chain({}), 1);
  expect(await trying(runtime, execution)("end", "{{ start }}")).toBe(1);
  const foreign = trying(runtime, { tenant: "other", id: execution.id });
  await expect(foreign("end", "{{ start }}")).rejects.toMatchObject({ code: "NOT_FOUND" });
});
