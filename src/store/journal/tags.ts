import { assignedBy, type JournalRecord } from "../../engine/records.js";
import { isObject } from "../../values/json.js";
import type { Cursor } from "./codec.js";

// A chunk's tags say what it holds, so that a question about one node or run reads only the chunks that answer it.

/** Chunks that end within this many records carry no tags: a short journal is cheap to read whole. */
export const UNTAGGED_RECORDS = 256;

export const NODE_TAG = "n";
export const VARIABLE_TAG = "v";

/** The chunk has a record of this node. */
export function nodeTag(node: number): string {
  return NODE_TAG + node;
}

/** The chunk goes on with a node run that began in an earlier one. */
export function runTag(run: number): string {
  return `r${run}`;
}

/** The chunk assigns this variable. */
function variableTag(name: string): string {
  return VARIABLE_TAG + Buffer.from(name, "utf16le").toString("base64url");
}

export function tagsOf(from: Cursor, records: readonly JournalRecord[]): string[] {
  const nodes = new Set<number>();
  const others = new Set<string>();
  for (const record of records) {
    const assigned = assignedBy(record);
    if (isObject(assigned)) for (const name of Object.keys(assigned)) others.add(variableTag(name));
    // A round's end is no part of its container's node run, and would put the container's tag on every chunk.
    if (!("node" in record) || record.kind === "roundEnded") continue;
    nodes.add(record.node);
    if (record.kind !== "began" && record.run > 0 && record.run <= from.seq) others.add(runTag(record.run));
  }
  return [...[...nodes].map(nodeTag), ...others];
}
