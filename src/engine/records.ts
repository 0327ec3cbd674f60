import type { Rounds } from "../graph/container.js";
import type { Json } from "../values/json.js";
import type { ModelTotal } from "./usage.js";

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

/** Why an execution takes results from an earlier one. */
export const BASIS_KINDS = ["REUSE", "RETRY", "REPLAY", "STEP_BACK"] as const;
export type BasisKind = (typeof BASIS_KINDS)[number];

/** The earlier execution, as far as its journal went then. A step back undid the records after `keptUpTo`. */
export type Basis = { kind: BasisKind; id: string; position: number; keptUpTo?: number };

export const OUTPUT_ORIGINS = ["EXECUTED", "PINNED", "REUSED"] as const;
export type OutputOrigin = (typeof OUTPUT_ORIGINS)[number];

export function hasEnded(status: ExecutionStatus): status is EndStatus {
  return status === "SUCCEEDED" || status === "FAILED" || status === "STOPPED";
}

/** Indexes of the enclosing loops' rounds, outermost first. */
export type Iteration = readonly number[];

export const TOP_LEVEL: Iteration = [];

export function isFirstRound(iteration: Iteration): boolean {
  return iteration.every((index) => index === 0);
}

/** One node in one round. */
export interface Address {
  node: number;
  iteration: Iteration;
}

export interface Failure {
  code: string;
  message: string;
  /** Set for a container, to the node inside it that failed. */
  nodeId?: string | null;
  iteration?: Iteration;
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
  /** The W3C trace context of whoever started it. */
  traceparent?: string;
  /** Nothing runs until it is admitted. */
  queued?: true;
  /** `Directions`, for a run that is not simply all of its version. */
  directions?: Value;
  /** An object of the variables that it takes over from an earlier execution. */
  assigned?: Value;
}

/** A queued execution has passed its gates, and a worker has room for it. */
export interface Admitted<Value = Json> {
  kind: "admitted";
  at: number;
  /** An object of its conversation's variables. */
  assigned?: Value;
}

/** A debug session's user sets variables. */
export interface Assigned<Value = Json> {
  kind: "assigned";
  at: number;
  assigned: Value;
}

/** The first attempt of a node run. */
export interface Began<Value = Json> extends Address {
  kind: "began";
  at: number;
  input: Value;
  /** The idempotency key of the earlier run that it tries again. */
  key?: string;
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
  /** It ends the innermost loop. */
  breaks: true | undefined;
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

/** The rate limit lets its call start only later. The attempt doesn't count. */
export interface Throttled extends RunRecord {
  kind: "throttled";
  until: number;
  /** The time that was set aside for the call. */
  turn: number;
}

/** The node waits for something outside. Clients see a question, which is `asked`, as an event. */
export interface Awaited<Value = Json> extends RunRecord {
  kind: "awaited" | "asked";
  /** A `Wait`. */
  wait: Value;
  /** When it expires, if ever. */
  until: number | undefined;
  logs: string[] | undefined;
}

/** A container opens its first rounds. Later ones open as earlier ones end, with no record of their own. */
export interface Entered<Value = Json> extends RunRecord, Required<Omit<Rounds, "items" | "state">> {
  kind: "entered";
  items: Value | undefined;
  state: Value;
  /** False if its condition already fails. */
  more: boolean;
}

/** `node` and `iteration` are the container's. */
export interface RoundEnded<Value = Json> extends Address {
  kind: "roundEnded";
  at: number;
  index: number;
  output: Value;
  /** False once the container's condition fails. */
  more: boolean;
  error: ExecutionFailure | undefined;
  /** The error is the container's own, so it fails whatever it does about failed rounds. */
  fatal: true | undefined;
}

/** A piece of a node's text. A reply may have some before it is decided, so this is no record of a node run. */
export interface Delta {
  kind: "delta";
  at: number;
  of: Address;
  /** The pieces of a higher one replace the text so far. */
  attempt: number;
  text: string;
}

/** A model was called. It holds the execution's totals, so that only the last such record is ever needed. */
export interface Used {
  kind: "used";
  at: number;
  totals: ModelTotal[];
}

/** The back-off, or the wait for a rate limit, is over. */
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
  /** Undefined if the node ran. */
  origin: Exclude<OutputOrigin, "EXECUTED"> | undefined;
  logs: string[] | undefined;
}

/** A stop or a timeout: everything in flight is cut off. */
export interface Aborted {
  kind: "aborted";
  at: number;
  /** Undefined for a stop. */
  error: Failure | undefined;
  /** Set where a debug session was stopped by other than its user's stop. */
  reason?: "expired" | "steppedBack";
}

export const PAUSE_REASONS = ["STEP", "BREAKPOINT", "UNRECORDED", "REQUESTED"] as const;

/** Why a session that was running on came to a halt. */
export interface PauseCause {
  reason: Exclude<(typeof PAUSE_REASONS)[number], "STEP">;
  at?: Address;
  /** Why a breakpoint's condition could not be evaluated. */
  problem?: string;
}

/** A debug session came to rest before these nodes. */
export interface Paused {
  kind: "paused";
  at: number;
  /** `isLive` marks a side effect for which no pin or recording stands in. */
  next: (Address & { isLive?: true })[];
  cause?: PauseCause;
}

/** A debug session lets one held node run, or all of them. */
export interface Stepped {
  kind: "stepped";
  at: number;
  only: Address | undefined;
}

export interface Breakpoint {
  node: number;
  condition?: string;
}

/** A debug session lets nodes run as they become ready, up to one of these. */
export interface Continued {
  kind: "continued";
  at: number;
  breakpoints: Breakpoint[];
}

/** It holds them again. */
export interface Caught {
  kind: "caught";
  at: number;
  cause: PauseCause;
}

/** The records so far are a copy of the beginning of another execution's, from which a session stepped back. */
export interface Forked {
  kind: "forked";
  at: number;
  basis: Basis;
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
  | Admitted<Value>
  | Began<Value>
  | Attempted
  | Throttled
  | Awaited<Value>
  | Entered<Value>
  | RoundEnded<Value>
  | Slept<Value>
  | BackedOff
  | Woke
  | Delta
  | Used
  | Finished<Value>
  | Aborted
  | Paused
  | Stepped
  | Continued
  | Caught
  | Assigned<Value>
  | Forked
  | Recovered
  | Ended<Value>;

/** Clients see these records as events, and only these have a `seq`. */
export function isEvent({ kind }: JournalRecord<unknown>): boolean {
  return (
    kind === "finished" ||
    kind === "began" ||
    kind === "delta" ||
    kind === "started" ||
    kind === "ended" ||
    kind === "asked"
  );
}

const VALUE_FIELDS: Partial<Record<JournalRecord["kind"], string[]>> = {
  started: ["input", "trigger", "directions", "assigned"],
  assigned: ["assigned"],
  admitted: ["assigned"],
  began: ["input"],
  slept: ["output", "assigned"],
  awaited: ["wait"],
  asked: ["wait"],
  entered: ["items", "state"],
  roundEnded: ["output"],
  finished: ["input", "output", "assigned", "details"],
  ended: ["output"],
};

/** A copy of the record with each of its values converted. */
export function mapValues<From, To>(record: JournalRecord<From>, convert: (value: From) => To): JournalRecord<To> {
  const copy: Record<string, unknown> = { ...record };
  for (const field of VALUE_FIELDS[record.kind] ?? []) {
    if (copy[field] !== undefined) copy[field] = convert(copy[field] as From);
  }
  return copy as unknown as JournalRecord<To>;
}

/** The variables that a record sets, as an object. */
export function assignedBy<Value>(record: JournalRecord<Value>): Value | undefined {
  const { kind } = record;
  return kind === "finished" || kind === "started" || kind === "admitted" || kind === "assigned"
    ? record.assigned
    : undefined;
}
