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
