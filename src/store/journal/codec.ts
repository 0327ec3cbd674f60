import {
  type Address,
  type Began,
  type Finished,
  isEvent,
  type JournalRecord,
  mapValues,
  SKIP_REASONS,
  TOP_LEVEL,
} from "../../engine/records.js";
import type { Json } from "../../values/json.js";
import { type DeltaCells, decodeDeltas, encodeDeltas } from "./delta-row.js";
import type { Packed } from "./packed.js";

// A chunk is one line of JSON: [position before, seq before, time in µs, ...rows].
// Each row is [form, µs since the record before, ...]. Node runs are most of any journal, so they have short forms.

/** The record as an object. */
const WHOLE = 0;
/** address, input */
const BEGAN = 1;
/** address, duration in µs, input, output, and the other fields unless they are all as usual */
const FINISHED = 2;
/** As FINISHED, and stands for the `began` just before it too. Its time is that of the `began`. */
const RAN = 3;
/** address, reason */
const SKIPPED = 4;
/** address, index, output: a round that ended without an error, and lets another follow */
const ROUND = 5;
/** `DeltaCells`. The row after it counts its time from the first of them. */
const DELTAS = 6;

/** A node's index, followed by its iteration if it has one. */
type ShortAddress = number | [number, ...number[]];

/** An input that is only the output under one key, as that of `set` is, is written as that key. */
type ShortInput = Packed | string;

type Unusual = Partial<Finished<Packed>>;

type Row =
  | [typeof WHOLE, number, JournalRecord<Packed>]
  | [typeof BEGAN, number, ShortAddress, Packed]
  | [typeof FINISHED | typeof RAN, number, ShortAddress, number, ShortInput, Packed, Unusual?]
  | [typeof SKIPPED, number, ShortAddress, number]
  | [typeof ROUND, number, ShortAddress, number, Packed]
  | [typeof DELTAS, number, ...DeltaCells];

type Chunk = [position: number, seq: number, micros: number, ...rows: Row[]];

/** A place in a journal: the numbers of records and of events up to there. */
export interface Cursor {
  position: number;
  seq: number;
}

/** A record, and the place just after it. */
export interface Entry extends Cursor {
  record: JournalRecord<Packed>;
}

type Pack = (value: Json) => Packed;

function toMicros(ms: number): number {
  return Math.round(ms * 1000);
}

function shorten({ node, iteration }: Address): ShortAddress {
  return iteration.length === 0 ? node : [node, ...iteration];
}

function shortenInput({ input, output }: Finished, pack: Pack): ShortInput {
  if (typeof input !== "object" || input === null || Array.isArray(input)) return pack(input);
  const keys = Object.keys(input);
  const [key] = keys;
  return key !== undefined && keys.length === 1 && input[key] === output ? key : pack(input);
}

function unusualFields(record: Finished, isWholeRun: boolean, pack: Pack): Unusual | undefined {
  const { status, attempts, error, details, ports, closed, assigned, breaks, logs, origin } = record;
  const isPlain = !ports && !closed && assigned === undefined && !breaks && !logs && !origin;
  if (isWholeRun && status === "SUCCEEDED" && isPlain) return undefined;
  return {
    run: isWholeRun ? undefined : record.run,
    status: status === "SUCCEEDED" ? undefined : status,
    attempts: attempts === 1 ? undefined : attempts,
    error,
    details: details === undefined ? undefined : pack(details),
    ports,
    closed,
    assigned: assigned === undefined ? undefined : pack(assigned),
    breaks,
    logs,
    origin,
  };
}

function encodeFinished(record: Finished, isWholeRun: boolean, elapsed: number, pack: Pack): Row {
  if (record.skipReason) return [SKIPPED, elapsed, shorten(record), SKIP_REASONS.indexOf(record.skipReason)];
  const form = isWholeRun ? RAN : FINISHED;
  const duration = toMicros(record.durationMs);
  const row: Row = [form, elapsed, shorten(record), duration, shortenInput(record, pack), pack(record.output)];
  const unusual = unusualFields(record, isWholeRun, pack);
  if (unusual) row.push(unusual);
  return row;
}

export function encodeChunk(from: Cursor, records: readonly JournalRecord[], pack: Pack): string {
  let { seq } = from;
  let micros = toMicros(records[0]?.at ?? 0);
  const chunk: Chunk = [from.position, seq, micros];

  for (let index = 0; index < records.length; index++) {
    const record = records[index] as JournalRecord;
    const next = records[index + 1];
    const elapsed = toMicros(record.at) - micros;
    micros += elapsed;
    if (isEvent(record)) seq++;

    const isPlainBegan = record.kind === "began" && record.key === undefined;
    if (isPlainBegan && next?.kind === "finished" && next.run === seq) {
      chunk.push(encodeFinished(next, true, elapsed, pack));
      micros += toMicros(next.durationMs);
      seq++;
      index++;
    } else if (isPlainBegan) {
      chunk.push([BEGAN, elapsed, shorten(record), pack(record.input)]);
    } else if (record.kind === "finished") {
      chunk.push(encodeFinished(record, false, elapsed, pack));
    } else if (record.kind === "delta") {
      const { cells, count } = encodeDeltas(records, index);
      chunk.push([DELTAS, elapsed, ...cells]);
      seq += count - 1;
      index += count - 1;
    } else if (record.kind === "roundEnded" && record.more && !record.error) {
      chunk.push([ROUND, elapsed, shorten(record), record.index, pack(record.output)]);
    } else {
      chunk.push([WHOLE, elapsed, { ...mapValues(record, pack), at: 0 }]);
    }
  }
  return JSON.stringify(chunk);
}

const NULL: Packed = [null];

function expandInput(input: ShortInput, output: Packed): Packed {
  if (typeof input !== "string") return input;
  return Array.isArray(output) ? [{ [input]: output[0] }] : { shell: { [input]: null }, parts: [[input, output]] };
}

function decodeBegan(address: ShortAddress, micros: number, input: Packed): Began<Packed> {
  const node = typeof address === "number" ? address : address[0];
  const iteration = typeof address === "number" ? TOP_LEVEL : address.slice(1);
  return { kind: "began", at: micros / 1000, node, iteration, input };
}

function decodeFinished(
  began: Began<Packed>,
  micros: number,
  run: number,
  output: Packed,
  unusual: Unusual,
): Finished<Packed> {
  return {
    kind: "finished",
    at: micros / 1000,
    node: began.node,
    iteration: began.iteration,
    run: unusual.run ?? run,
    status: unusual.status ?? "SUCCEEDED",
    skipReason: unusual.skipReason,
    attempts: unusual.attempts ?? 1,
    durationMs: (micros - toMicros(began.at)) / 1000,
    input: began.input,
    output,
    error: unusual.error,
    details: unusual.details,
    ports: unusual.ports,
    closed: unusual.closed,
    origin: unusual.origin,
    assigned: unusual.assigned,
    breaks: unusual.breaks,
    logs: unusual.logs,
  };
}

const USUAL: Unusual = {};

export function decodeChunk(text: string): Entry[] {
  const entries: Entry[] = [];
  let [position, seq, micros, ...rows] = JSON.parse(text) as Chunk;
  const add = (record: JournalRecord<Packed>): void => {
    if (isEvent(record)) seq++;
    entries.push({ position: ++position, seq, record });
  };

  for (const row of rows) {
    micros += row[1];
    if (row[0] === WHOLE) {
      add({ ...row[2], at: micros / 1000 });
    } else if (row[0] === BEGAN) {
      add(decodeBegan(row[2], micros, row[3]));
    } else if (row[0] === DELTAS) {
      for (const delta of decodeDeltas([row[2], row[3], row[4]], micros / 1000)) add(delta);
    } else if (row[0] === ROUND) {
      const { at, node, iteration, input: output } = decodeBegan(row[2], micros, row[4]);
      add({
        kind: "roundEnded",
        at,
        node,
        iteration,
        index: row[3],
        output,
        more: true,
        error: undefined,
        fatal: undefined,
      });
    } else if (row[0] === SKIPPED) {
      const skipped: Unusual = { status: "SKIPPED", skipReason: SKIP_REASONS[row[3]], attempts: 0 };
      add(decodeFinished(decodeBegan(row[2], micros, NULL), micros, 0, NULL, skipped));
    } else {
      const [form, , address, duration, input, output, unusual = USUAL] = row;
      if (form === RAN) micros += duration;
      const began = decodeBegan(address, micros - duration, expandInput(input, output));
      if (form === RAN) add(began);
      add(decodeFinished(began, micros, seq, output, unusual));
    }
  }
  return entries;
}
