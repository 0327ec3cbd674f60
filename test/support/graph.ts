import { compile } from "../../src/graph/compile.js";
import type { NodeType } from "../../src/graph/node-type.js";
import type { Plan } from "../../src/graph/plan.js";
import { registryWith } from "../../src/nodes/custom.js";
import type { Json, JsonObject } from "../../src/values/json.js";

/** A node without its id. `options` are the keys beside `config`, such as `retry`. */
export function node(type: string, config: object = {}, options: object = {}): JsonObject {
  return { type, config, ...options } as JsonObject;
}

export const set = (values: Json, options?: object) => node("set", { values }, options);
export const end = (output: Json, options?: object) => node("end", { output }, options);
export const start = (...inputs: object[]) => node("start", { inputs });
export const when = (condition: Json, options?: object) => node("if", { condition }, options);
export const wait = (ms: Json, options?: object) => node("wait", { ms }, options);
export const fail = (message: string, options?: object) => node("fail", { message }, options);
export const post = (url: string, options?: object) => node("http", { url, method: "POST" }, options);
export const assign = (...assignments: object[]) => node("variable", { assign: assignments });
export const ask = (prompt: string, config: object = {}, options?: object) =>
  node("human_input", { prompt, ...("choices" in config ? {} : { fields: [{ name: "value" }] }), ...config }, options);

/** Puts nodes into a container's body. */
export function inside(parentId: string, nodes: Record<string, JsonObject>): Record<string, JsonObject> {
  return Object.fromEntries(Object.entries(nodes).map(([id, each]) => [id, { ...each, parentId }]));
}

/** From `start` through one container, named `loop`, to `end`. The nodes of its body run in a row. */
export function looping(container: JsonObject, body: Record<string, JsonObject>): JsonObject {
  return graph({ loop: container, ...inside("loop", body) }, "start > loop > end", Object.keys(body).join(" > "));
}

/** `from` and `to` are a node's id, or `id.handle`. */
export function edge(from: string, to: string, options: object = {}): JsonObject {
  const [source, sourceHandle] = from.split(".");
  const [target, targetHandle] = to.split(".");
  const handles = { ...(sourceHandle && { sourceHandle }), ...(targetHandle && { targetHandle }) };
  return { source, target, ...handles, ...options } as JsonObject;
}

/** In `"start > check.true > end"`, a handle is the port by which its node is left. */
function edgesOf(route: string): JsonObject[] {
  const stops = route.split(" > ");
  return stops.slice(1).map((to, index) => edge(stops[index], to.split(".")[0]));
}

/** A document of these nodes, with a plain `start` and `end` unless they are among them. */
export function graph(nodes: Record<string, JsonObject>, ...edges: (string | JsonObject)[]): JsonObject {
  const { start: first = node("start"), end: last = node("end"), ...others } = nodes;
  return {
    name: "Test",
    nodes: [["start", first] as const, ...Object.entries(others), ["end", last] as const].map(([id, rest]) => ({
      id,
      ...rest,
    })),
    edges: edges.flatMap((each) => (typeof each === "string" ? edgesOf(each) : [each])),
  };
}

/** From `start` through the nodes, in order, to `end`. */
export function chain(nodes: Record<string, JsonObject>): JsonObject {
  const between = Object.keys(nodes).filter((id) => id !== "start" && id !== "end");
  return graph(nodes, ["start", ...between, "end"].join(" > "));
}

/** Nodes named `n0`, `n1` and so on. */
export function numbered(count: number, make: (index: number) => JsonObject): Record<string, JsonObject> {
  return Object.fromEntries(Array.from({ length: count }, (_, index) => [`n${index}`, make(index)]));
}

/** Every node straight from `start` and straight to `end`. */
export function fan(nodes: Record<string, JsonObject>): JsonObject {
  const between = Object.keys(nodes).filter((id) => id !== "start" && id !== "end");
  return graph(nodes, ...between.map((id) => `start > ${id} > end`));
}

export function diagnosticsOf(document: unknown, nodeTypes: NodeType[] = []) {
  return compile(document as Json, registryWith(nodeTypes)).diagnostics;
}

/** Throws if the document has an error. */
export function planOf(document: unknown, nodeTypes: NodeType[] = []): Plan {
  const { plan, diagnostics } = compile(document as Json, registryWith(nodeTypes));
  if (!plan?.runnable) throw new Error(diagnostics.map(({ message }) => message).join("\n"));
  return plan;
}
