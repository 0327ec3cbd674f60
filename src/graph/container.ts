import type { Json } from "../values/json.js";

/** What makes a node type a container: the nodes whose `parentId` names it run in rounds, each in a fresh scope. */
export interface Container {
  /** What a round is given, as `$item` or `$state`. With `none` it is no loop: its body runs once, with no index. */
  round: "item" | "state" | "none";
  /** The deferred field that is evaluated in a round's scope when it ends. Unset, the body's last nodes give the value. */
  result?: string;
  /** The deferred field that is evaluated before each round. */
  condition?: string;
  /** For a body of parts, in place of those two fields. Such rounds are nobody's `$item`, `$index` or `$state`. */
  ofParts?: {
    /** `outputs` has those of the round's parts that gave one, by their names. */
    result(round: { item: Json; state: Json }, outputs: ReadonlyMap<string, Json>): Json;
    goesOn?(state: Json): boolean;
  };
  output(summary: RoundsSummary): Json;
}

/** How a container's `run` wants its rounds to go. */
export interface Rounds {
  /** One round for each. */
  items?: Json[];
  /** The first round's `$state`. Each round's result is the next one's. */
  state?: Json;
  concurrency?: number;
  /** One more fails the container with `loop.limit`. */
  maxRounds?: number;
  /** What a round's unhandled failure does: fail the container, or leave null or nothing among the results. */
  onRoundError?: "fail" | "null" | "drop";
  keepsResults?: boolean;
}

export interface RoundsSummary {
  /** In the order of the rounds. */
  results: Json[];
  errors: { index: number; code: string; message: string }[];
  state: Json;
  rounds: number;
}
