import type { Json } from "../values/json.js";

// An execution is the list of these records. `Value` is JSON in the engine, and a packed value in the store.
// Times are milliseconds since 1970, to the microsecond.

export const EXECUTION_MODES = ["PRODUCTION", "MANUAL", "DEBUG"] as const;
export type ExecutionMode = (typeof EXECUTION_MODES)[number];

export const END_STATUSES = ["SUCCEEDED", "FAILED", "STOPPED"] as const;
export type EndStatus = (typeof END_STATUSES)[number];

export const EXECUTION_STATUSES = ["QUEUED", "RUNNING", "WAITING", "PAUSED", ...END_STATUSES] as const;
export type ExecutionStatus = (typeof EXECUTION_STATUSES)[number];

export const SKIP_REASONS = ["BRANCH_NOT_TAKEN", "UPSTREAM_FAILED", "UPSTREAM_NOT_RUN", "EXECUTION_ENDED"] as const;
export type SkipReason = (typeof SKIP_REASONS)[number];

export function hasEnded(status: ExecutionStatus): status is EndStatus {
  return status === "SUCCEEDED" || status === "FAILED" || status === "STOPPED";
}

/** Indexes of the enclosing loops' rounds, outermost first. */
export type Iteration = readonly number[];

export const TOP_LEVEL: Iteration = [];

/** One node in one round. */
export interface Address {
  node: number;
  iteration: Iteration;
}

export interface Failure {
  code: string;
  message: string;
}

export interface ExecutionFailure extends Failure {
  nodeId: string | null;
}

interface RunRecord extends Address {
  at: number;
  /** The `seq` of the run's `began`; 0 for a skipped node, which has none. */
  run: number;
}

export interface Started<Value = Json> {
  kind: "started";
  at: number;
  input: Value;
  trigger: Value;
}

/** The first attempt of a node run. */
export interface Began<Value = Json> extends Address {
  kind: "began";
  at: number;
  input: Value;
}

/** A later attempt, after a failure or a crash. */
export interface Attempted extends RunRecord {
  kind: "attempted";
}

/** What a successful attempt gave. */
export interface Result<Value = Json> {
  output: Value;
  /** The ports taken; undefined for `output` alone. */
  ports: string[] | undefined;
  /** An object of new values of variables. */
  assigned: Value | undefined;
}

/** The node holds its result back until a time. */
export interface Slept<Value = Json> extends RunRecord, Result<Value> {
  kind: "slept";
  until: number;
  logs: string[] | undefined;
}

/** An attempt failed, and the next may start at a time. */
export interface BackedOff extends RunRecord {
  kind: "backedOff";
  until: number;
  error: Failure;
  logs: string[] | undefined;
}

/** The back-off is over. */
export interface Woke extends RunRecord {
  kind: "woke";
}

/** Holds the whole node run, so that showing one never needs another record. */
export interface Finished<Value = Json> extends RunRecord, Result<Value> {
  kind: "finished";
  /** FAILED with `ports` is a failure that `onError` handled. */
  status: EndStatus | "SKIPPED";
  skipReason: SkipReason | undefined;
  attempts: number;
  durationMs: number;
  input: Value;
  error: Failure | undefined;
  /** What the error carries beside its message, such as an HTTP reply. */
  details: Value | undefined;
  /** The edges whose condition was false. */
  closed: number[] | undefined;
  logs: string[] | undefined;
}

/** A stop or a timeout: everything in flight is cut off. */
export interface Aborted {
  kind: "aborted";
  at: number;
  /** Undefined for a stop. */
  error: Failure | undefined;
}

/** A debug session came to rest before these nodes. */
export interface Paused {
  kind: "paused";
  at: number;
  next: Address[];
}

/** A debug session lets one held node run, or all of them. */
export interface Stepped {
  kind: "stepped";
  at: number;
  only: Address | undefined;
}

/** Another process took the execution over: the attempts that were in flight are lost. */
export interface Recovered {
  kind: "recovered";
  at: number;
}

export interface Ended<Value = Json> {
  kind: "ended";
  at: number;
  status: EndStatus;
  output: Value;
  error: ExecutionFailure | undefined;
}

export type JournalRecord<Value = Json> =
  | Started<Value>
  | Began<Value>
  | Attempted
  | Slept<Value>
  | BackedOff
  | Woke
  | Finished<Value>
  | Aborted
  | Paused
  | Stepped
  | Recovered
  | Ended<Value>;

export type EventRecord<Value = Json> = Started<Value> | Began<Value> | Finished<Value> | Ended<Value>;

/** Clients see these records as events, and only these have a `seq`. */
export function isEvent<Value>(record: JournalRecord<Value>): record is EventRecord<Value> {
  const { kind } = record;
  return kind === "finished" || kind === "began" || kind === "started" || kind === "ended";
}

const VALUE_FIELDS = ["input", "output", "trigger", "assigned", "details"] as const;

/** A copy of the record with each of its values converted. */
export function mapValues<From, To>(record: JournalRecord<From>, convert: (value: From) => To): JournalRecord<To> {
  const copy: Record<string, unknown> = { ...record };
  for (const field of VALUE_FIELDS) {
    if (copy[field] !== undefined) copy[field] = convert(copy[field] as From);
  }
  return copy as unknown as JournalRecord<To>;
}
