import fc from "fast-check";
import { z } from "zod";
import { jsonField, type NodeType } from "../../src/graph/node-type.js";
import type { Plan } from "../../src/graph/plan.js";
import type { Json } from "../../src/values/json.js";
import { planOf } from "../support/graph.js";

// A sketch says what each node will do, so that the model and the simulation can both play it out.

export const BRANCH_PORTS = ["x", "y", "z"];

const CONTAINER_KINDS = ["for_each", "while_loop", "parallel"] as const;
type ContainerKind = (typeof CONTAINER_KINDS)[number];

export interface NodeSketch {
  /** In a body it begins with its container's id and an underscore. */
  id: string;
  kind: "start" | "pure" | "call" | "branch" | "sleep" | "question" | "break" | "end" | ContainerKind;
  join: "any" | "all";
  disabled: boolean;
  /** So many of its first attempts fail. */
  failures: number;
  attempts: number;
  onError: "fail" | "port" | "continue";
  /** The ports that a branch takes. */
  takes: string[];
  delayMs: number;
  /** In a loop, it fails or breaks only in every other round. */
  alternates: boolean;
  rounds: number;
  concurrency: number;
  onItemError: "fail" | "null" | "drop";
  body?: Body;
}

export interface EdgeSketch {
  source: string;
  port: string;
  target: string;
  edgeType: "execute_data" | "execute" | "data" | "stream";
  condition: boolean | undefined;
}

/** Its nodes are in an order in which every edge points forward. */
export interface Body {
  nodes: NodeSketch[];
  edges: EdgeSketch[];
}

export interface Sketch extends Body {
  maxConcurrency: number;
}

/** A node's output depends on all that arrived, and on its order. */
export function outputFor(id: string, inputs: Json[]): Json {
  let sum = 0;
  for (const character of JSON.stringify(inputs)) sum = (sum * 31 + character.charCodeAt(0)) % 1_000_003;
  return `${id}:${sum}`;
}

/** Whether the node fails or breaks, if it ever does, in this round. */
export function actsIn({ alternates }: NodeSketch, iteration: readonly number[]): boolean {
  return !alternates || (iteration.at(-1) ?? 1) % 2 === 1;
}

/** Which of several unhandled failures comes first is open, so they all read alike. */
export function messageOf({ id, onError }: NodeSketch): string {
  return onError === "fail" ? "unhandled" : id;
}

export function allOf({ nodes, edges }: Body): Body {
  const inner = nodes.flatMap(({ body }) => (body ? [allOf(body)] : []));
  return {
    nodes: [...nodes, ...inner.flatMap((each) => each.nodes)],
    edges: [...edges, ...inner.flatMap((each) => each.edges)],
  };
}

const PLAIN = { join: "any", disabled: false, failures: 0, attempts: 1, onError: "fail", takes: [], delayMs: 0 };

const draftFields = {
  kind: fc.constantFrom("pure", "call", "call", "call", "branch", "sleep", "question", "end"),
  join: fc.constantFrom("any", "any", "any", "all"),
  disabled: fc.nat(14).map((roll) => roll === 7),
  failures: fc.constantFrom(0, 0, 0, 0, 1, 2),
  attempts: fc.constantFrom(1, 1, 2, 3),
  onError: fc.constantFrom("fail", "port", "continue"),
  takes: fc.subarray(BRANCH_PORTS),
  delayMs: fc.nat(20),
  alternates: fc.constantFrom(true, true, false),
  rounds: fc.constantFrom(0, 1, 2, 3, 3),
  concurrency: fc.constantFrom(1, 1, 2, 3),
  onItemError: fc.constantFrom("fail", "null", "drop"),
  incoming: fc.array(
    fc.record({
      source: fc.nat(1000),
      port: fc.nat(11),
      edgeType: fc.constantFrom("execute_data", "execute_data", "execute_data", "stream", "execute", "data"),
      condition: fc.constantFrom(undefined, undefined, undefined, undefined, true, true, false),
    }),
    { minLength: 1, maxLength: 3 },
  ),
};

interface Draft extends Omit<NodeSketch, "id" | "body"> {
  incoming: (Pick<EdgeSketch, "edgeType" | "condition"> & { source: number; port: number })[];
  inner?: Draft[];
}

/** `depth` is how many more containers may nest. */
function drafts(depth: number, length: fc.ArrayConstraints): fc.Arbitrary<Draft[]> {
  const plain = fc.record(draftFields);
  if (depth === 0) return fc.array(plain, { ...length, size: "max" });
  const inner = drafts(depth - 1, { maxLength: 4 });
  const container = fc.record({ ...draftFields, kind: fc.constantFrom(...CONTAINER_KINDS), inner });
  return fc.array(fc.oneof({ arbitrary: plain, weight: 3 }, container), { ...length, size: "max" });
}

function portsOf({ kind, onError }: NodeSketch): string[] {
  return [...(kind === "branch" ? BRANCH_PORTS : ["output"]), ...(onError === "port" ? ["error"] : [])];
}

interface Place {
  prefix: string;
  /** Some failures are left unhandled. */
  mayFail: boolean;
  mayBreak: boolean;
}

/** A break races with other open rounds and with a failure in its own, so a body gets either those or breaks. */
function placeWithin(container: NodeSketch, outer: Place): Place {
  const { id, kind, onError, onItemError, concurrency, alternates } = container;
  const isSerial = kind === "while_loop" || concurrency === 1;
  const mayBreak = kind === "parallel" ? outer.mayBreak : isSerial && alternates;
  const isHandled = onError !== "fail" || (kind === "for_each" && onItemError !== "fail");
  return { prefix: `${id}_`, mayBreak, mayFail: !mayBreak && (outer.mayFail || isHandled) };
}

function nodeOf({ incoming: _, inner, ...draft }: Draft, id: string, place: Place): NodeSketch {
  const node: NodeSketch = { id, ...draft };
  if (node.kind === "end" && place.prefix) node.kind = place.mayBreak ? "break" : "pure";
  if (node.kind === "end" || (node.kind === "branch" && node.onError === "continue")) node.onError = "fail";
  // Left to chance, few rounds would fail.
  if (place.prefix && place.mayFail && node.delayMs < 7)
    Object.assign(node, { failures: node.attempts, onError: "fail" });
  if (node.onError === "fail" && !place.mayFail) node.failures = Math.min(node.failures, node.attempts - 1);
  if (inner) node.body = bodyOf(inner, placeWithin(node, place));
  return node;
}

function bodyOf(written: Draft[], place: Place): Body {
  const isTop = place.prefix === "";
  const nodes = isTop ? [{ ...PLAIN, id: "start", kind: "start" } as unknown as NodeSketch] : [];
  const edges: EdgeSketch[] = [];
  for (const draft of written) {
    const id = `${place.prefix}n${nodes.length}`;
    for (const { source, port, edgeType, condition } of draft.incoming) {
      // Now and then an edge is left out, so that some nodes have none.
      if (nodes.length === 0 || source % (isTop ? 29 : 2) === 1) continue;
      const from = nodes[(source >> 1) % nodes.length];
      const ports = portsOf(from);
      edges.push({ source: from.id, port: ports[port % ports.length], target: id, edgeType, condition });
    }
    nodes.push(nodeOf(draft, id, place));
  }
  const last = { ...PLAIN, id: `${place.prefix}last`, kind: isTop ? "end" : "pure" } as unknown as NodeSketch;
  for (const node of nodes) {
    for (const port of portsOf(node).filter((each) => isTop || each === "error")) {
      if (edges.some((edge) => edge.source === node.id && edge.port === port)) continue;
      edges.push({ source: node.id, port, target: last.id, edgeType: "execute_data", condition: undefined });
    }
  }
  return { nodes: edges.some(({ target }) => target === last.id) ? [...nodes, last] : nodes, edges };
}

/** With `mayFail`, some failures are handled by nothing at all. */
export function sketches(mayFail: boolean): fc.Arbitrary<Sketch> {
  return fc
    .tuple(drafts(3, { minLength: 1, maxLength: 12 }), fc.constantFrom(1, 2, 32))
    .map(([written, maxConcurrency]) => ({
      ...bodyOf(written, { prefix: "", mayFail, mayBreak: false }),
      maxConcurrency,
    }));
}

/** The simulation plays the nodes, so these only give them their ports. */
const SKETCHED_TYPES = ["pure", "call", "branch", "sleep", "question"].map(
  (name): NodeType => ({
    name,
    description: "",
    config: z.strictObject({ unused: jsonField().optional() }),
    sideEffects: name === "call" || name === "question",
    ports: () => (name === "branch" ? { branches: BRANCH_PORTS } : {}),
    run: () => null,
  }),
);

function configOf({ kind, rounds }: NodeSketch): object {
  if (kind === "while_loop") return { condition: `$index < ${rounds}` };
  return kind === "for_each" ? { items: [] } : {};
}

export function planFor(sketch: Sketch): Plan {
  const { nodes, edges } = allOf(sketch);
  const document = {
    name: "Random",
    settings: { maxConcurrency: sketch.maxConcurrency },
    // Reversed, so that nothing can lean on the order in which they are written.
    nodes: nodes.toReversed().map((node) => {
      const { id, kind, join, disabled, onError, attempts, delayMs, body } = node;
      return {
        id,
        type: kind,
        parentId: /^(.*)_/.exec(id)?.[1] ?? null,
        config: configOf(node),
        join,
        disabled,
        onError,
        retry: body ? null : { attempts, delayMs },
        fallback: onError === "continue" ? `${id}:fallback` : null,
      };
    }),
    edges: edges.map(({ port, condition, ...edge }) => ({
      ...edge,
      sourceHandle: port,
      condition: condition === undefined ? null : `($value !== null) === ${condition}`,
    })),
  };
  return planOf(document, SKETCHED_TYPES);
}
