import fc from "fast-check";
import { z } from "zod";
import { jsonField, type NodeType } from "../../src/graph/node-type.js";
import type { Plan } from "../../src/graph/plan.js";
import type { Json } from "../../src/values/json.js";
import { planOf } from "../support/graph.js";

// A sketch says what each node will do, so that the model and the simulation can both play it out.
// A container will be one more kind of node, holding a `Body` of its own: `bodies` is the generator to recurse into.

export const BRANCH_PORTS = ["x", "y", "z"];

export interface NodeSketch {
  id: string;
  kind: "start" | "pure" | "call" | "branch" | "sleep" | "end";
  join: "any" | "all";
  disabled: boolean;
  /** So many of its first attempts fail. */
  failures: number;
  attempts: number;
  onError: "fail" | "port" | "continue";
  /** The ports that a branch takes. */
  takes: string[];
  delayMs: number;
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

const PLAIN = { join: "any", disabled: false, failures: 0, attempts: 1, onError: "fail", takes: [], delayMs: 0 };

const nodeDrafts = fc.record({
  kind: fc.constantFrom("pure", "call", "call", "call", "branch", "sleep", "end"),
  join: fc.constantFrom("any", "any", "any", "all"),
  disabled: fc.nat(14).map((roll) => roll === 7),
  failures: fc.constantFrom(0, 0, 0, 0, 1, 2),
  attempts: fc.constantFrom(1, 1, 2, 3),
  onError: fc.constantFrom("fail", "port", "continue"),
  takes: fc.subarray(BRANCH_PORTS),
  delayMs: fc.nat(20),
  incoming: fc.array(
    fc.record({
      source: fc.nat(1000),
      port: fc.nat(11),
      edgeType: fc.constantFrom("execute_data", "execute_data", "execute_data", "stream", "execute", "data"),
      condition: fc.constantFrom(undefined, undefined, undefined, undefined, true, true, false),
    }),
    { minLength: 1, maxLength: 3 },
  ),
});

function portsOf({ kind, onError }: NodeSketch): string[] {
  return [...(kind === "branch" ? BRANCH_PORTS : ["output"]), ...(onError === "port" ? ["error"] : [])];
}

/** With `mayFail`, some failures are left unhandled. */
function bodies(mayFail: boolean): fc.Arbitrary<Body> {
  return fc.array(nodeDrafts, { minLength: 1, maxLength: 14, size: "max" }).map((drafts) => {
    const nodes = [{ ...PLAIN, id: "start", kind: "start" } as NodeSketch];
    const edges: EdgeSketch[] = [];
    for (const { incoming, ...draft } of drafts) {
      const id = `n${nodes.length}`;
      for (const { source, port, edgeType, condition } of incoming) {
        // Now and then an edge is left out, so that some nodes have none.
        if (source % 29 === 28) continue;
        const from = nodes[source % nodes.length];
        const ports = portsOf(from);
        edges.push({ source: from.id, port: ports[port % ports.length], target: id, edgeType, condition });
      }
      const canHandle = draft.kind !== "end" && !(draft.kind === "branch" && draft.onError === "continue");
      nodes.push({ id, ...draft, onError: canHandle ? draft.onError : "fail" });
    }
    nodes.push({ ...PLAIN, id: "last", kind: "end" } as NodeSketch);
    for (const node of nodes.slice(0, -1)) {
      if (node.onError === "fail" && !mayFail) node.failures = Math.min(node.failures, node.attempts - 1);
      for (const port of portsOf(node)) {
        if (edges.some((edge) => edge.source === node.id && edge.port === port)) continue;
        edges.push({ source: node.id, port, target: "last", edgeType: "execute_data", condition: undefined });
      }
    }
    return { nodes, edges };
  });
}

export function sketches(mayFail: boolean): fc.Arbitrary<Sketch> {
  return fc
    .tuple(bodies(mayFail), fc.constantFrom(1, 2, 32))
    .map(([body, maxConcurrency]) => ({ ...body, maxConcurrency }));
}

/** The simulation plays the nodes, so these only give them their ports. */
const SKETCHED_TYPES = ["pure", "call", "branch", "sleep"].map(
  (name): NodeType => ({
    name,
    description: "",
    config: z.strictObject({ unused: jsonField().optional() }),
    sideEffects: name === "call",
    ports: () => (name === "branch" ? { branches: BRANCH_PORTS } : {}),
    run: () => null,
  }),
);

export function planFor({ nodes, edges, maxConcurrency }: Sketch): Plan {
  const document = {
    name: "Random",
    settings: { maxConcurrency },
    // Reversed, so that nothing can lean on the order in which they are written.
    nodes: nodes.toReversed().map(({ id, kind, join, disabled, onError, attempts, delayMs }) => ({
      id,
      type: kind,
      join,
      disabled,
      onError,
      retry: { attempts, delayMs },
      fallback: onError === "continue" ? `${id}:fallback` : null,
    })),
    edges: edges.map(({ port, condition, ...edge }) => ({
      ...edge,
      sourceHandle: port,
      condition: condition === undefined ? null : `($value !== null) === ${condition}`,
    })),
  };
  return planOf(document, SKETCHED_TYPES);
}
