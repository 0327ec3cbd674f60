import { listNames, quote } from "../graph/diagnostic.js";
import { ERROR_PORT, OUTPUT_PORT, type PlanNode, TIMEOUT_PORT } from "../graph/plan.js";
import type { Json } from "../values/json.js";
import type { Basis } from "./records.js";

/** An output that stands in for a node. `ports` are those that it takes, unless that is `output`. */
export type FixedOutput = { output: Json; ports?: string[] };

/** What an execution is told beside its input. It is part of the first record. Nodes are named by their indexes. */
export type Directions = {
  pins?: Record<number, FixedOutput>;
  /** The run goes no further than this node. */
  destination?: number;
  /** The run begins at this node. */
  entry?: number;
  /** The nodes before the entry that the rest reads: with a value from the basis, or null for a pin or for `start`. */
  given?: Record<number, FixedOutput | null>;
  basis?: Basis;
  /** How long a debug session lasts after its last command. */
  idleMs?: number;
};

export const NO_DIRECTIONS: Directions = {};

function portsOf({ branches, expires, written }: PlanNode): string[] {
  return [
    ...(branches ?? [OUTPUT_PORT]),
    ...(written.onError === "port" ? [ERROR_PORT] : []),
    ...(expires ? [TIMEOUT_PORT] : []),
  ];
}

/** What is wrong with a pin's ports, as the end of a sentence about it. */
export function misfitOf(node: PlanNode, { ports }: FixedOutput): string | undefined {
  const own = portsOf(node);
  const unknown = (ports ?? [OUTPUT_PORT]).find((port) => !own.includes(port));
  if (unknown === undefined) return undefined;
  const problem = ports ? `takes the port ${quote(unknown)}` : "names no port, but the node branches";
  return `${problem}. Its ports are ${listNames(own)}.`;
}
