export interface Limits {
  /** The size of a request's body. */
  maxBodyBytes: number;
  /** The size of a node's output as JSON, and of a reply that a node reads. */
  maxValueBytes: number;
  /** How deeply lists and objects may nest. */
  maxDepth: number;
  /** The nodes in one document. */
  maxNodes: number;
  /** The rounds of one loop. */
  maxRounds: number;
  /** How deeply sub-workflows may nest. */
  maxChildDepth: number;
  /** The size of a pinned output as JSON. */
  maxPinBytes: number;
  /** How long a debug session lasts after its last command. */
  maxDebugIdleMs: number;
  /** How deeply the fields of a GraphQL operation may nest. */
  maxOperationDepth: number;
  /** The cost of a GraphQL operation, which is about the number of fields in its answer. */
  maxOperationCost: number;
  /** The aliases in a GraphQL operation. */
  maxOperationAliases: number;
}

const MIB = 1024 * 1024;

export const DEFAULT_LIMITS: Limits = {
  maxBodyBytes: 32 * MIB,
  maxValueBytes: 32 * MIB,
  maxDepth: 200,
  maxNodes: 20_000,
  maxRounds: 1_000_000,
  maxChildDepth: 16,
  maxPinBytes: MIB,
  maxDebugIdleMs: 24 * 60 * 60 * 1000,
  maxOperationDepth: 25,
  maxOperationCost: 1_000_000,
  maxOperationAliases: 200,
};

/** The variable that sets each limit. A refusal names it. */
export const LIMIT_VARIABLES: Record<keyof Limits, string> = {
  maxBodyBytes: "STEPGRAPH_MAX_BODY_BYTES",
  maxValueBytes: "STEPGRAPH_MAX_VALUE_BYTES",
  maxDepth: "STEPGRAPH_MAX_DEPTH",
  maxNodes: "STEPGRAPH_MAX_NODES",
  maxRounds: "STEPGRAPH_MAX_ROUNDS",
  maxChildDepth: "STEPGRAPH_MAX_CHILD_DEPTH",
  maxPinBytes: "STEPGRAPH_MAX_PIN_BYTES",
  maxDebugIdleMs: "STEPGRAPH_MAX_DEBUG_IDLE_MS",
  maxOperationDepth: "STEPGRAPH_MAX_OPERATION_DEPTH",
  maxOperationCost: "STEPGRAPH_MAX_OPERATION_COST",
  maxOperationAliases: "STEPGRAPH_MAX_OPERATION_ALIASES",
};

/** For the end of a refusal: "the limit of 200 (STEPGRAPH_MAX_DEPTH)". */
export function describeLimit(limits: Limits, name: keyof Limits): string {
  const unit = name.endsWith("Bytes") ? " bytes" : "";
  return `the limit of ${limits[name].toLocaleString("en-US")}${unit} (${LIMIT_VARIABLES[name]})`;
}
