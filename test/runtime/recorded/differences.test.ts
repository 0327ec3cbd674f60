import { beforeEach, describe, expect, test } from "vitest";
import { defineNode, testRecording, z } from "../../../src/index.js";
import type { JsonObject } from "../../../src/values/json.js";
import { end, fail, graph, inside, node, set, wait } from "../../support/graph.js";
import { useRuntimes } from "../../support/runtime.js";

const world = useRuntimes();
const CENTURY = 3e12;
let recording: string;

type Nodes = Record<string, JsonObject>;
const charge = (json: JsonObject = { total: "{{ price.total }}", at: "{{ price.at }}" }) =>
  node("http", { url: world.mock.url("/charge"), json });
const price = (total = "{{ $item * 2 }}") => set({ total, at: "{{ $now }}" });

function billing(body: Nodes = { price: price(), charge: charge() }, after: Nodes = {}) {
  const loop = node("for_each", { items: "{{ start }}", output: "{{ $item }}" });
  const route = ["start", "loop", ...Object.keys(after).filter((id) => id !== "end"), "end"].join(" > ");
  return graph(
    { loop, ...inside("loop", body), end: end("{{ loop.results }}"), ...after },
    route,
    Object.keys(body).join(" > "),
  );
}

beforeEach(async () => {
  const runtime = await world.open();
  recording = await runtime.exporter.export(await runtime.run(billing(), [2, 3]));
});

describe("a test passes, and calls nothing,", () => {
  test.each<[string, () => JsonObject]>([
    ["with a rewritten expression", () => billing({ price: price("{{ $item + $item }}"), charge: charge() })],
    [
      "with a renamed node that reads $now",
      () => billing({ cost: price(), charge: charge({ total: "{{ cost.total }}", at: "{{ cost.at }}" }) }),
    ],
    ["with a renamed call", () => billing({ price: price(), bill: charge() })],
    [
      "with another shape between the nodes",
      () =>
        billing({
          price: set({ n: ["{{ $item }}", "{{ $now }}"] }),
          charge: charge({ at: "{{ price.n[1] }}", total: "{{ price.n[0] * 2 }}" }),
        }),
    ],
    ["with a new wait of years", () => billing(undefined, { pause: wait(CENTURY) })],
    [
      "with new code, which really runs",
      () =>
        billing(undefined, {
          list: node("code", { source: "function main() { return [2, 3]; }" }),
          end: end("{{ list }}"),
        }),
    ],
    [
      "with a new node that backs off for a day",
      () => billing(undefined, { no: fail("No", { onError: "continue", retry: { delayMs: 8e7, when: "true" } }) }),
    ],
  ])("%s", async (_, make) => {
    expect(await testRecording(recording, make())).toEqual({
      passed: true,
      message: "",
      difference: null,
      departure: null,
    });
    expect(world.mock.calls("/charge")).toHaveLength(2);
  });
});

describe("a test fails", () => {
  test("on a changed request, and shows the node at which the run left the recording", async () => {
    const { passed, message } = await testRecording(
      recording,
      billing({ price: price("{{ $item * $item }}"), charge: charge() }),
    );
    expect(passed).toBe(false);
    expect(message.split("\n")).toEqual([
      'A request has changed: node "charge", round 1, at input.json.total',
      "  expected: 6",
      "  actual:   9",
      'The run first left the recording: node "price", round 1, at output.total',
      "  expected: 6",
      "  actual:   9",
    ]);
  });

  test.each<[string, () => JsonObject, object]>([
    ["an extra call", () => billing(undefined, { more: charge({}) }), { kind: "EXTRA_CALL", nodeId: "more" }],
    [
      "a missing call",
      () => billing({ price: price(), other: set({}) }),
      { kind: "MISSING_CALL", nodeId: "charge", iteration: [0] },
    ],
    [
      "a call made twice",
      () => billing({ price: price(), one: charge(), two: charge() }),
      { kind: "EXTRA_CALL", nodeId: "two" },
    ],
    [
      "another output",
      () => billing(undefined, { end: end([2, 4]) }),
      { kind: "OUTCOME", path: ["output", 1], expected: 3, actual: 4 },
    ],
    [
      "a new failure",
      () => billing({ price: price("{{ $item.a.b }}"), charge: charge() }),
      { kind: "OUTCOME", nodeId: "price", path: ["error"] },
    ],
  ])("on %s", async (_, make, difference) => {
    expect((await testRecording(recording, make())).difference).toMatchObject(difference);
    expect(world.mock.calls("/charge")).toHaveLength(2);
  });

  test("on another error, or none", async () => {
    const runtime = await world.open();
    const failed = await runtime.exporter.export(await runtime.run(billing(undefined, { no: fail("Too dear") }), []));
    const differenceOn = async (after: Nodes) => (await testRecording(failed, billing(undefined, after))).difference;
    expect(await differenceOn({ renamed: fail("Too dear") })).toBeNull();
    expect(await differenceOn({ no: fail("Too cheap") })).toMatchObject({ path: ["error", "message"] });
    expect(await differenceOn({})).toMatchObject({ path: ["status"], expected: "FAILED", actual: "SUCCEEDED" });
  });

  test("where a node of your own calls out, with or without saying so", async () => {
    const custom = (sideEffects: boolean) =>
      defineNode({
        name: "notify",
        description: "Calls out.",
        config: z.strictObject({}),
        sideEffects,
        run: async ({ http, cancellation: signal }) =>
          (await http.request({ url: new URL(world.mock.url("/notify")), method: "GET", headers: {}, signal })).status,
      });
    const document = billing(undefined, { notify: node("notify") });
    expect((await testRecording(recording, document, { nodes: [custom(true)] })).difference?.kind).toBe("EXTRA_CALL");
    expect((await testRecording(recording, document, { nodes: [custom(false)] })).message).toContain("makes no calls");
    expect(world.mock.calls("/notify")).toEqual([]);
  });
});

test("a damaged recording is refused with its cause", async () => {
  const good = JSON.parse(recording);
  const [first, ...rest] = good.runs;
  const doubling = Array.from({ length: 60 }, (_, n) => (n === 0 ? "x" : [{ $same: n - 1 }, { $same: n - 1 }]));
  const cases: [unknown, RegExp][] = [
    [recording.slice(0, 200), /recording is not JSON/],
    [billing(), /not a recording/],
    [{ ...good, format: "stepgraph-recording/2" }, /Upgrade Stepgraph/],
    [{ ...good, runs: [{ ...first, status: "DONE" }, ...rest] }, /runs\[0\]\.status/],
    [{ ...good, runs: [{ ...first, status: "FAILED" }, ...rest] }, /runs\[0\]\.error/],
    [{ ...good, runs: [{ ...first, ouput: 1 }, ...rest] }, /ouput/],
    [{ ...good, runs: [first, first] }, /second run of "start"/],
    [{ ...good, expected: { status: "SUCCEEDED" } }, /expected\.output/],
    [{ ...good, values: [{ $same: 0 }] }, /points to no entry/],
    [{ ...good, values: doubling }, /STEPGRAPH_MAX_VALUE_BYTES/],
    [recording.replace('"values": []', `"values": ${"[".repeat(9000)}${"]".repeat(9000)}`), /STEPGRAPH_MAX_DEPTH/],
  ];
  for (const [content, cause] of cases)
    await expect(testRecording(content as object, billing())).rejects.toThrow(cause);
});
