import { type Iteration, isEvent, type JournalRecord } from "../../engine/records.js";
import type { ModelTotal } from "../../engine/usage.js";
import type { Plan } from "../../graph/plan.js";
import type { Wait } from "../../graph/wait.js";
import type { Execution } from "../executions.js";
import type { Gate } from "../tables/executions.js";
import { type Cursor, encodeChunk } from "./codec.js";
import type { Packer, ValueRow } from "./packer.js";
import { type Range, toMultirange } from "./ranges.js";
import type { Span, SpanMaker } from "./spans.js";
import { describeChunk, originTagsOf, TOP_LEVEL_MARK, UNTAGGED_RECORDS } from "./tags.js";

/** Bounds what must be parsed to read one record. */
const CHUNK_RECORDS = 256;

/** What only an execution's first commit has to pass. */
export interface Admission {
  /** The revision of the workflow from which its version was chosen. */
  revision: number;
  idempotencyKey: string | undefined;
  gate: Gate | undefined;
}

export interface OpenWait {
  wait: Wait;
  nodeId: string;
  iteration: Iteration;
  since: number;
  expiresAt: number | undefined;
}

/** One execution's share of a commit. */
export interface Append {
  /** As it is after these records. */
  execution: Execution;
  epoch: number;
  /** Whether this instance goes on running it. */
  owned: boolean;
  /** Whether this instance's last commit of it left it RUNNING and owned. */
  wasRunning: boolean;
  wakeAt: number | undefined;
  /** Whether that time is for a follow-up, and not for a worker. */
  owesFollowUp: boolean;
  admission: Admission | undefined;
  /** The stored commands that these records carry out. */
  commands: string[] | undefined;
  from: Cursor;
  records: JournalRecord[];
  /** These three are not stored. They let an observer read the records. */
  plan: Plan;
  traceparent: string | undefined;
  usageBefore: readonly ModelTotal[];
  /** The waits that these records begin, or with undefined end, by their node run. */
  waits: Map<number, OpenWait | undefined> | undefined;
  /** Undefined while the journal is short and has no loop. */
  spans?: SpanMaker;
  /** Whether a `reply` node ends in it. */
  hasReply?: boolean;
  /** It holds only deltas, which a later append will store again. */
  isDraft?: true;
  /** The drafts just before it. Their rows go, and their records are stored with its own. */
  replaces?: { from: Cursor; records: JournalRecord[] };
}

export interface ChunkRow extends Cursor {
  tags?: string[];
  rounds?: string;
  span?: Span;
  text: string;
}

export interface EncodedAppend {
  append: Append;
  chunks: ChunkRow[];
  values: ValueRow[];
  /** In characters. */
  size: number;
}

function isOnlyTopLevel(rounds: Range[]): boolean {
  return rounds.every(([, to]) => to === TOP_LEVEL_MARK + 1);
}

/** The first chunks get no labels of their own, but a later span covers them. */
function label(chunk: ChunkRow, from: Cursor, records: JournalRecord[], { execution, spans }: Append): void {
  const { tags, contents } = describeChunk(from, records, originTagsOf(execution));
  const isLabelled = chunk.position > UNTAGGED_RECORDS;
  const span = spans?.add(from, chunk, contents, isLabelled);
  if (!isLabelled) return;
  chunk.tags = tags;
  chunk.rounds = isOnlyTopLevel(contents.rounds) ? undefined : toMultirange(contents.rounds);
  chunk.span = span;
}

/** A step always begins a chunk, so that stepping back can copy whole ones. */
function takeChunk({ execution }: Append, records: JournalRecord[], first: number): JournalRecord[] {
  const taken = records.slice(first, first + CHUNK_RECORDS);
  const step = execution.mode === "DEBUG" ? taken.findIndex(({ kind }, index) => index > 0 && kind === "stepped") : -1;
  return step === -1 ? taken : taken.slice(0, step);
}

export function encodeAppend(append: Append, packer: Packer): EncodedAppend {
  const chunks: ChunkRow[] = [];
  let size = 0;
  const { replaces } = append;
  const all = replaces ? [...replaces.records, ...append.records] : append.records;
  const start = replaces?.from ?? append.from;
  let from = start;
  for (let first = 0; first < all.length; first = from.position - start.position) {
    const records = takeChunk(append, all, first);
    const position = from.position + records.length;
    let { seq } = from;
    for (const record of records) if (isEvent(record)) seq++;
    const chunk: ChunkRow = { position, seq, text: encodeChunk(from, records, packer.pack) };
    if (append.isDraft) chunk.tags = position > UNTAGGED_RECORDS ? [] : undefined;
    else if (append.spans || position > UNTAGGED_RECORDS) label(chunk, from, records, append);
    chunks.push(chunk);
    size += chunk.text.length;
    from = chunk;
  }
  const values = packer.takeRows();
  for (const value of values) size += value.text.length;
  return { append, chunks, values, size };
}
