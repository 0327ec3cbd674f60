import { assignedBy, type Finished, type JournalRecord, type OutputOrigin } from "../../engine/records.js";
import { isObject } from "../../values/json.js";
import type { Execution } from "../executions.js";
import type { Cursor } from "./codec.js";
import { type Range, rangesOf } from "./ranges.js";

// A chunk's tags and rounds say what it holds, so that a question reads only the chunks that answer it.

/** Chunks that end within this many records carry no tags: a short journal is cheap to read whole. */
export const UNTAGGED_RECORDS = 256;

export const NODE_TAG = "n";
/** The chunk goes on with a node run that began in an earlier one. */
export const RUN_TAG = "r";
export const VARIABLE_TAG = "v";
export const USAGE_TAG = "u";

/** The chunk ends a node run with this status. Nearly all would say SUCCEEDED, so that has no tag. */
export const STATUS_TAGS: Partial<Record<Finished["status"], string>> = { FAILED: "F", SKIPPED: "K", STOPPED: "S" };

type OriginTags = Partial<Record<OutputOrigin, string>>;

const BORROWED_TAGS: OriginTags = { PINNED: "P", REUSED: "R" };
const ORIGIN_TAGS: OriginTags = { ...BORROWED_TAGS, EXECUTED: "E" };

/**
 * The chunk ends a node run of this origin. EXECUTED has a tag only where it may be rare: in an execution with a basis.
 * A step back is left out, because it copies chunks that may have been written without one.
 */
export function originTagsOf({ basis }: Pick<Execution, "basis">): OriginTags {
  return basis && basis.kind !== "STEP_BACK" ? ORIGIN_TAGS : BORROWED_TAGS;
}

/** Among a chunk's rounds, the records outside all loops. */
export const TOP_LEVEL_MARK = 0;

const MARKS_PER_DEPTH = 2 ** 24;
const MARKED_DEPTHS = 126;

/** One number for a round's index and the depth of its loop. Two that share a number only cost a needless read. */
export function roundMark(index: number, depth: number): number {
  return 1 + (depth % MARKED_DEPTHS) * MARKS_PER_DEPTH + (index % MARKS_PER_DEPTH);
}

/** What one chunk holds, or several in a row. */
export interface Contents {
  nodes: Range[];
  /** As `roundMark`s. */
  rounds: Range[];
  /** The tags of statuses and origins. */
  fates: string[];
  /** The earliest of the node runs that go on from one chunk to a later one. */
  oldestRun: number;
}

/** The chunk has a record of this node. */
export function nodeTag(node: number): string {
  return NODE_TAG + node;
}

/** The chunk assigns this variable. */
function variableTag(name: string): string {
  return VARIABLE_TAG + Buffer.from(name, "utf16le").toString("base64url");
}

export function describeChunk(
  from: Cursor,
  records: readonly JournalRecord[],
  originTags: OriginTags,
): { tags: string[]; contents: Contents } {
  const [nodes, rounds, runs] = [new Set<number>(), new Set<number>(), new Set<number>()];
  const [others, fates] = [new Set<string>(), new Set<string>()];
  let marked: readonly number[] | undefined;
  for (const record of records) {
    const assigned = assignedBy(record);
    if (isObject(assigned)) for (const name of Object.keys(assigned)) others.add(variableTag(name));
    if (record.kind === "used") others.add(USAGE_TAG);
    // A round's end is no part of its container's node run, and would put the container's tag on every chunk.
    if (!("node" in record) || record.kind === "roundEnded") continue;
    nodes.add(record.node);
    if (record.iteration !== marked) {
      marked = record.iteration;
      if (marked.length === 0) rounds.add(TOP_LEVEL_MARK);
      for (let depth = 0; depth < marked.length; depth++) rounds.add(roundMark(marked[depth] as number, depth));
    }
    if (record.kind !== "began" && record.run > 0 && record.run <= from.seq) runs.add(record.run);
    if (record.kind !== "finished") continue;
    const statusTag = STATUS_TAGS[record.status];
    const originTag = originTags[record.origin ?? "EXECUTED"];
    if (statusTag) fates.add(statusTag);
    if (originTag) fates.add(originTag);
  }
  const fateTags = [...fates];
  return {
    tags: [...[...nodes].map(nodeTag), ...[...runs].map((run) => RUN_TAG + run), ...others, ...fateTags],
    contents: { nodes: rangesOf(nodes), rounds: rangesOf(rounds), fates: fateTags, oldestRun: Math.min(...runs) },
  };
}
