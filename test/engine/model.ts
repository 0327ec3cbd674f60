import type { Json } from "../../src/values/json.js";
import { type Body, type EdgeSketch, type NodeSketch, outputFor } from "./random-graph.js";

// The scheduling rules, applied node by node with no queues, clock or journal. It shares no code with the engine.

export interface Fate {
  /** A status, or the reason for a skip. */
  fate: string;
  output: Json;
}

interface Played extends Fate {
  ports: string[];
}

function play(node: NodeSketch, inputs: Json[]): Played {
  if (node.failures < node.attempts) {
    const ports = node.kind === "branch" ? node.takes : ["output"];
    return { fate: "SUCCEEDED", output: outputFor(node.id, inputs), ports };
  }
  if (node.onError === "continue") return { fate: "FAILED", output: `${node.id}:fallback`, ports: ["output"] };
  if (node.onError === "fail") return { fate: "FAILED", output: null, ports: [] };
  return { fate: "FAILED", output: { code: "test.failed", message: node.id, details: null }, ports: ["error"] };
}

/** What becomes of each node where no failure or stop cuts the run short. */
export function expectedFates({ nodes, edges }: Body): Record<string, Fate> {
  const played: Record<string, Played> = {};
  const isActive = (edge: EdgeSketch) => played[edge.source].ports.includes(edge.port) && edge.condition !== false;
  const skipped = (fate: string): Played => ({ fate, output: null, ports: [] });

  for (const node of nodes) {
    const incoming = edges.filter((edge) => edge.target === node.id);
    const starting = incoming.filter((edge) => edge.edgeType !== "data");
    const blockers = incoming.filter((edge) => !isActive(edge)).map((edge) => played[edge.source].fate);
    const values = incoming.filter((edge) => edge.edgeType !== "execute" && isActive(edge));

    if (node.kind === "start") played[node.id] = play(node, [null]);
    else if (node.disabled || starting.length === 0) played[node.id] = skipped("UPSTREAM_NOT_RUN");
    else if (node.join === "all" ? incoming.every(isActive) : starting.some(isActive)) {
      played[node.id] = play(
        node,
        values.map((edge) => played[edge.source].output),
      );
    } else if (blockers.includes("FAILED") || blockers.includes("UPSTREAM_FAILED")) {
      played[node.id] = skipped("UPSTREAM_FAILED");
    } else played[node.id] = skipped(blockers.includes("SUCCEEDED") ? "BRANCH_NOT_TAKEN" : "UPSTREAM_NOT_RUN");
  }
  return Object.fromEntries(Object.entries(played).map(([id, { fate, output }]) => [id, { fate, output }]));
}

export function expectedOutput(body: Body): Json {
  const fates = expectedFates(body);
  const ran = body.nodes.filter(({ id, kind }) => kind === "end" && fates[id].fate === "SUCCEEDED");
  if (ran.length === 0) return null;
  return ran.length === 1 ? fates[ran[0].id].output : Object.fromEntries(ran.map(({ id }) => [id, fates[id].output]));
}
