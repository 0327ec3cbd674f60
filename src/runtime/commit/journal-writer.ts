import { type ExecutionStatus, hasEnded, type JournalRecord } from "../../engine/records.js";
import { nextDueTime } from "../../engine/scheduler.js";
import type { ExecutionState } from "../../engine/state.js";
import type { Claim } from "../../store/claims.js";
import type { BasisLink, Execution, Parent } from "../../store/executions.js";
import type { Admission, Append, OpenWait } from "../../store/journal/append.js";
import type { Cursor } from "../../store/journal/codec.js";
import type { Packer } from "../../store/journal/packer.js";
import type { Labels } from "../../store/labels.js";
import { sizeOf } from "../../values/extent.js";
import { now } from "../clock.js";
import { Drafts } from "./drafts.js";
import { keepPacker, packerOf, spanMakerOf } from "./encoders.js";

/** An execution stops producing while this many of its records wait for a commit. */
const MAX_PENDING_RECORDS = 8192;
/** Or while their values have this many characters: they travel as one text, which V8 limits to 512 million. */
const MAX_PENDING_SIZE = 64 * 1024 * 1024;

/** A timer nearer than this is waited for in memory: giving the execution up and claiming it again would cost more. */
const LINGER_MS = 1000;

/** What follows a commit is done at once. Should that be lost, the alarm does it after this long. */
export const FOLLOW_UP_MS = 5000;

/** Whether it is at a gate, or its end concerns others: its conversation, slot, parent, children or `onFailure`. */
function needsFollowUp(status: ExecutionStatus, tenure: Tenure, { hasChildren, plan }: ExecutionState): boolean {
  if (!hasEnded(status)) return status === "QUEUED" && tenure.gate !== undefined;
  const isReported = status !== "SUCCEEDED" && plan.document.settings.onFailure !== undefined;
  const isCounted = tenure.gate !== undefined || tenure.hasSlot === true;
  return tenure.conversationId !== null || tenure.parent !== null || hasChildren || isReported || isCounted;
}

/** Whoever stores the records. It calls `drain`, and then `committed` or `refused`, before it drains again. */
export interface Committer {
  request(writer: JournalWriter): void;
}

/** What an execution's row has that its state has not. */
export interface Tenure extends Pick<Claim, "gate" | "hasSlot"> {
  tenant: string;
  epoch: number;
  startedAt: number;
  conversationId: string | null;
  parent: Parent | null;
  basis?: BasisLink | null;
  labels?: Labels;
  /** For a new execution. */
  admission?: Admission;
}

export interface WriterOptions {
  state: ExecutionState;
  tenure: Tenure;
  committer: Committer;
  onCommitted(append: Append, isIdle: boolean): void;
  onRefused(error: unknown): void;
}

interface Waiter {
  resolve(execution: Execution): void;
  /** Only a caller's wait has this; the execution's own waits last for as long as the commit is tried. */
  reject?(error: unknown): void;
}

/** Applies one execution's records, and holds them until they are committed. */
export class JournalWriter {
  readonly packer: Packer;
  private records: JournalRecord[] = [];
  private size = 0;
  private from: Cursor;
  private usageBefore: Append["usageBefore"];
  private waiters: Waiter[] = [];
  private inFlight: { append: Append; waiters: Waiter[] } | undefined;
  private wasRunning = false;
  private waits: Append["waits"];
  private commands: string[] | undefined;
  private drafts: Drafts | undefined;
  private lastWords: (() => void) | undefined;
  private holds = 0;
  /** Set once it is to go to another worker as soon as no call is in flight, to the earliest time for that. */
  private handsOverAt: number | undefined;
  private isDirty = false;
  private admission: Admission | undefined;
  private refusal: { error: unknown } | undefined;

  constructor(private readonly options: WriterOptions) {
    const { position, seq } = options.state;
    this.from = { position, seq };
    this.usageBefore = options.state.usage;
    this.admission = options.tenure.admission;
    this.packer = packerOf(options.state);
  }

  get epoch(): number {
    return this.options.tenure.epoch;
  }

  get isBehind(): boolean {
    return this.records.length >= MAX_PENDING_RECORDS || this.size >= MAX_PENDING_SIZE;
  }

  write(record: JournalRecord): void {
    this.options.state.apply(record);
    this.records.push(record);
    if (record.kind === "began") this.size += sizeOf(record.input);
    else if ("output" in record) this.size += sizeOf(record.output);
    else if (record.kind === "delta") {
      this.size += record.text.length;
      this.drafts ??= new Drafts();
    }
    this.touch();
  }

  /** Notes the wait that the last record began, or with undefined ended. */
  noteWait(run: number, wait: OpenWait | undefined): void {
    this.waits ??= new Map();
    this.waits.set(run, wait);
  }

  /** Notes that the records just written carry out a stored command, which the same commit then marks as done. */
  noteCommand(id: string): void {
    this.commands ??= [];
    this.commands.push(id);
    this.touch();
  }

  /** Its first commit without a call in flight gives the execution up, for a worker to take no sooner than then. */
  handOver(notBefore = 0): void {
    this.handsOverAt = Math.max(notBefore, this.handsOverAt ?? 0);
    if (!this.options.state.ended) this.touch();
  }

  /** Keeps the execution owned, even if it only waits, until the function that this gives is called. */
  hold(): () => void {
    this.holds++;
    return () => {
      if (--this.holds === 0 && !this.options.state.ended) this.touch();
    };
  }

  /** Asks for a commit even if there are no records, which settles who owns the execution. */
  touch(): void {
    if (this.isDirty || this.refusal) return;
    this.isDirty = true;
    this.options.committer.request(this);
  }

  /** Asks for a commit, and calls back just before it begins, so that the callback can still write into it. */
  beforeCommit(callback: () => void): void {
    this.lastWords = callback;
    this.touch();
  }

  /** Calls back once all that was written so far is committed; never, if it is refused. */
  afterCommit(callback: () => void): void {
    this.wait({ resolve: callback });
  }

  /** The execution as of the commit that holds all that was written so far. */
  flushed(): Promise<Execution> {
    return new Promise((resolve, reject) => this.wait({ resolve, reject }));
  }

  drain(): Append {
    const { state, tenure } = this.options;
    this.lastWords?.();
    this.lastWords = undefined;
    const execution = this.snapshot();
    const { status } = execution;
    const dueAt = status === "WAITING" || status === "PAUSED" ? nextDueTime(state) : Infinity;
    const owned = this.staysHere(status, dueAt);
    const owesFollowUp = needsFollowUp(status, tenure, state);
    const timer = owned || hasEnded(status) ? undefined : this.wakeTime(status, dueAt);
    const wakeAt = owesFollowUp ? now() + FOLLOW_UP_MS : timer;
    const append: Append = {
      execution,
      epoch: tenure.epoch,
      owned,
      wasRunning: this.wasRunning,
      wakeAt,
      owesFollowUp,
      commands: this.commands,
      admission: this.admission,
      from: this.from,
      records: this.records,
      plan: state.plan,
      traceparent: state.traceparent,
      usageBefore: this.usageBefore,
      waits: this.waits,
      spans: spanMakerOf(state, this.records),
    };
    if (this.drafts) {
      Object.assign(append, this.drafts.add(this.from, this.records));
      append.hasReply = this.records.some(
        (each) => each.kind === "finished" && state.plan.nodes[each.node]?.type.isReply,
      );
    }

    this.inFlight = { append, waiters: this.waiters };
    this.from = { position: state.position, seq: state.seq };
    this.usageBefore = state.usage;
    this.records = [];
    this.size = 0;
    this.waiters = [];
    this.waits = undefined;
    this.commands = undefined;
    this.admission = undefined;
    this.wasRunning = owned && status === "RUNNING";
    this.isDirty = false;
    return append;
  }

  get isRefused(): boolean {
    return this.refusal !== undefined;
  }

  committed(): void {
    if (this.inFlight === undefined) return;
    const { append, waiters } = this.inFlight;
    this.inFlight = undefined;
    const { state } = this.options;
    if (!append.owned && !state.ended) keepPacker(state, this.packer);
    this.options.onCommitted(append, !this.isDirty);
    for (const waiter of waiters) waiter.resolve(append.execution);
  }

  /** Nothing more will be committed. */
  refused(error: unknown): void {
    if (this.refusal) return;
    this.refusal = { error };
    this.stalled(error);
    this.inFlight = undefined;
    this.options.onRefused(error);
  }

  /** Callers stop waiting for a commit that is still being tried. */
  stalled(error: unknown): void {
    for (const waiter of [...(this.inFlight?.waiters ?? []), ...this.waiters]) waiter.reject?.(error);
  }

  private staysHere(status: ExecutionStatus, dueAt: number): boolean {
    if (hasEnded(status) || status === "QUEUED") return false;
    if (this.holds > 0) return true;
    if (this.handsOverAt !== undefined) return this.options.state.agenda.running > 0;
    return status === "RUNNING" || dueAt - now() < LINGER_MS;
  }

  /** When an unfinished execution that is given up needs a worker; undefined for never. */
  private wakeTime(status: ExecutionStatus, dueAt: number): number | undefined {
    const notBefore = this.handsOverAt ?? 0;
    // What a postponed one waits for may have come meanwhile, which only a worker that can run it will look for.
    const needsOneNow = status === "RUNNING" || status === "QUEUED" || (status === "WAITING" && notBefore > 0);
    const time = Math.max(needsOneNow ? Math.floor(now()) : dueAt, notBefore);
    return time === Infinity ? undefined : time;
  }

  private wait(waiter: Waiter): void {
    if (this.refusal) waiter.reject?.(this.refusal.error);
    else if (this.isDirty) this.waiters.push(waiter);
    else if (this.inFlight) this.inFlight.waiters.push(waiter);
    else waiter.resolve(this.snapshot());
  }

  private snapshot(): Execution {
    const { state } = this.options;
    const { tenant, startedAt, conversationId, parent, labels, basis = null } = this.options.tenure;
    const { id, workflowId, version, mode } = state.identity;
    const { status, position, seq: lastSeq, ended } = state;
    const finishedAt = ended ? Math.floor(ended.at) : null;
    const last = state.last?.kind === "paused" ? state.last : ended;
    // Whether a child has a question, only the database can tell.
    const hasQuestion = state.agenda.questions > 0 || (state.hasChildren ? undefined : false);
    return {
      id,
      tenant,
      workflowId,
      version,
      mode,
      status,
      position,
      lastSeq,
      startedAt,
      finishedAt,
      conversationId,
      parent,
      basis,
      labels,
      hasQuestion,
      last,
    };
  }
}
