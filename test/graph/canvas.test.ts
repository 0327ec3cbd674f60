import { expect, test } from "vitest";
import { diagnosticsOf, edge, graph, set, when } from "../support/graph.js";
import { outputOf, run } from "../support/run-in-memory.js";

const NODES = [
  { id: "start", type: "start", data: { label: "Start", config: {} } },
  { id: "hello", type: "template", data: { label: "Hello", config: { text: "Hello {{ start.name }}" } } },
  { id: "end", type: "end", data: { label: null } },
];
const EDGES = [
  { id: "xy-edge__start-hello", source: "start", target: "hello", sourceHandle: null, targetHandle: null },
  { id: "xy-edge__hello-end", source: "hello", target: "end", sourceHandle: "text", targetHandle: "" },
];
const position = { x: 1.5, y: -2 };
const size = { width: 150, height: 40 };
const viewport = { x: 0, y: 0, zoom: 1 };

test.each([
  {
    canvas: "React Flow",
    node: { ...size, position, measured: size, selected: true, dragging: false, sourcePosition: "right", style: {} },
    edge: { type: "smoothstep", animated: true, label: "next", markerEnd: { type: "arrow" }, selected: false },
    document: { viewport },
  },
  {
    canvas: "Vue Flow",
    node: { position, initialized: false, dimensions: size, handleBounds: {}, parentNode: null, events: {} },
    edge: { type: "default", data: {}, label: "", sourceX: 1, sourceY: 2, targetX: 3, targetY: 4 },
    document: { position: [0, 0], zoom: 1, viewport },
  },
])("what $canvas saves is accepted and runs", async (layout) => {
  const document = {
    name: "Greet",
    ...layout.document,
    nodes: NODES.map((node) => ({ ...node, ...layout.node })),
    edges: EDGES.map((each) => ({ ...each, ...layout.edge })),
  };
  expect(diagnosticsOf(document)).toEqual([]);
  expect(await outputOf(document, { name: "Ada" })).toBe("Hello Ada");
});

test("a handle that ends in _exec starts its target and carries nothing", async () => {
  expect(await outputOf(graph({ a: when(true) }, "start > a.true_exec > end"), 5)).toBeNull();
  expect(await outputOf(graph({}, edge("start", "end.input_exec")), 5)).toBeNull();
});

test("a handle that ends in _data carries a value and starts nothing", async () => {
  expect((await run(graph({}, "start.output_data > end"))).fates.end).toBe("UPSTREAM_NOT_RUN");
  expect(await outputOf(graph({ a: set({ n: 7 }) }, "start > a.n_data > end", "start.output_exec > end"))).toBe(7);
});

test("a field whose own name ends in _data stays a field", async () => {
  expect(await outputOf(graph({ a: set({ user: 1, user_data: 2 }) }, "start > a.user_data > end"))).toBe(2);
  expect(await outputOf(graph({}, "start.user_data > end"), { user_data: 3 })).toBe(3);
});

test("handles that ask for different edge types are refused", () => {
  expect(diagnosticsOf(graph({}, edge("start.output_exec", "end.input_data")))).toMatchObject([
    { code: "edge.type_mismatch", edgeId: "e0", field: "edgeType" },
  ]);
});
