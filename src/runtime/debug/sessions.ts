import { LRUCache } from "lru-cache";
import { hasEnded } from "../../engine/records.js";
import * as stepping from "../../engine/stepping.js";
import { notFound, StepgraphError } from "../../errors/stepgraph-error.js";
import type { DebugSessionRow } from "../../store/debug-sessions.js";
import type { Execution } from "../../store/executions.js";
import { newId, type Ref } from "../../store/ids.js";
import type { Store } from "../../store/store.js";
import type { Json } from "../../values/json.js";
import type { Limits } from "../../values/limits.js";
import { now } from "../clock.js";
import type { Commander } from "../commander.js";
import type { SessionCommand } from "../commands.js";
import { FOLLOW_UP_MS } from "../commit/journal-writer.js";
import type { History } from "../history/history.js";
import type { Hub } from "../hub.js";
import type { Residents } from "../residents.js";
import { API_TRIGGER, checkWaitMs, type Executions } from "../services/executions.js";
import type { Started, Starter } from "../services/starter.js";
import type { Versions } from "../services/versions.js";
import type { Pasts } from "./pasts.js";

export interface DebugSession extends Ref {
  execution: Execution;
  /** Where they were at hand. `breakpointsOf` gives them in any case. */
  breakpoints?: stepping.NamedBreakpoint[];
}

export interface SessionRequest {
  workflowId: string;
  input?: Json;
  trigger?: Json;
  /** The W3C trace context of whoever asks. */
  traceparent?: string;
  breakpoints?: stepping.NamedBreakpoint[];
  /** Its input, and the results of what could differ a second time. */
  replayExecutionId?: string;
  entryNodeId?: string;
}

/** How long to wait for the session to come to rest; by default for as long as it takes. */
export interface Patience {
  waitMs?: number;
}

export interface SessionsOptions {
  store: Store;
  executions: Executions;
  versions: Versions;
  history: History;
  starter: Starter;
  residents: Residents;
  commander: Commander;
  pasts: Pasts;
  hub: Hub;
  limits: Limits;
}

/** For a move that starts no timer, child or wait for an event, and so sits none out. */
function isAtRest({ status }: Execution): boolean {
  return status !== "RUNNING" && status !== "QUEUED";
}

function breakpointsIn(row: DebugSessionRow): stepping.NamedBreakpoint[] {
  return JSON.parse(row.breakpoints) as stepping.NamedBreakpoint[];
}

function toText(breakpoints: stepping.NamedBreakpoint[]): string {
  return JSON.stringify(breakpoints.map(({ nodeId, condition }) => ({ nodeId, condition: condition?.trim() || null })));
}

/** A debug session is an execution whose ready queue waits for a step. */
export class DebugSessions {
  /** Saves a read for each step. A session leaves an execution only once that has ended, which a command notices. */
  private readonly lastExecutions = new LRUCache<string, string>({ max: 10_000 });

  constructor(private readonly options: SessionsOptions) {}

  async find(ref: Ref): Promise<DebugSession | undefined> {
    const row = await this.options.store.debugSessions.find(ref);
    return row && this.show(row);
  }

  async get(ref: Ref): Promise<DebugSession> {
    return this.show(await this.rowOf(ref));
  }

  async breakpointsOf(session: DebugSession): Promise<stepping.NamedBreakpoint[]> {
    return session.breakpoints ?? breakpointsIn(await this.rowOf(session));
  }

  /** On the latest version. Answers once it is paused before its first node. */
  async start(tenant: string, request: SessionRequest): Promise<DebugSession> {
    const { store, starter, executions } = this.options;
    const { workflowId, input, trigger = API_TRIGGER, breakpoints = [], replayExecutionId, entryNodeId } = request;
    const started = await starter.start({
      tenant,
      workflowId,
      mode: "DEBUG",
      input,
      trigger,
      traceparent: request.traceparent,
      entryNodeId,
      basis: replayExecutionId === undefined ? undefined : { kind: "REPLAY", id: replayExecutionId },
      check: (plan) => stepping.checkBreakpoints(plan, breakpoints),
    });
    const [execution, row] = await Promise.all([
      executions.settle(started, Infinity),
      store.debugSessions.create(tenant, started.execution.id, toText(breakpoints)),
    ]);
    this.lastExecutions.set(row.id + tenant, execution.id);
    return { tenant, id: row.id, execution, breakpoints: breakpointsIn(row) };
  }

  /** Answers once it is paused again, has ended, or waits for a person. */
  step(ref: Ref, request: stepping.Step & Patience = {}): Promise<DebugSession> {
    return this.move(ref, { kind: "step", step: request }, request);
  }

  /** Runs on to the next breakpoint, and answers as a step does. */
  async continue(ref: Ref, request: stepping.Move & Patience = {}): Promise<DebugSession> {
    const named = breakpointsIn(await this.rowOf(ref));
    const command = { kind: "continue", breakpoints: named, atSeq: request.atSeq } as const;
    return { ...(await this.move(ref, command, request)), breakpoints: named };
  }

  /** Holds the next nodes of a session that is running on, and answers once those in flight have ended. */
  async pause(ref: Ref, { waitMs = Infinity }: Patience = {}): Promise<DebugSession> {
    checkWaitMs(waitMs);
    const sent = await this.send(ref, { kind: "pause" });
    return sent ? this.settled(ref, sent, waitMs, isAtRest) : this.get(ref);
  }

  setVariable(ref: Ref, name: string, value: Json): Promise<DebugSession> {
    return this.move(ref, { kind: "setVariable", name, value }, { waitMs: 0 });
  }

  /** Replaces all of them. */
  async setBreakpoints(ref: Ref, named: stepping.NamedBreakpoint[]): Promise<DebugSession> {
    const { store, versions, hub } = this.options;
    const session = await this.get(ref);
    stepping.checkBreakpoints(await versions.planOf(session.execution), named);
    await store.debugSessions.setBreakpoints(ref, toText(named));
    await this.send(ref, { kind: "setBreakpoints", breakpoints: named });
    hub.announce(ref.id);
    return this.get(ref);
  }

  /** Undoes the last step or continue, also one that led to the end. */
  async stepBack(ref: Ref, move: stepping.Move = {}): Promise<DebugSession> {
    const { store, executions, residents, pasts, hub } = this.options;
    const original = await this.leave(ref, move);
    const { tenant, position } = original;
    const upTo = (await pasts.recordingsOf(tenant, { id: original.id, position })).summary.lastStep;
    if (upTo === undefined) throw stepping.nothingToUndo();

    const [id, at] = [newId(), now()];
    const basis = { kind: "STEP_BACK", id: original.id, position, keptUpTo: upTo.position } as const;
    const fork = { id, original, upTo, record: { kind: "forked", at, basis } as const, wakeAt: at + FOLLOW_UP_MS };
    if (!(await store.debugSessions.moveToFork(ref, fork))) {
      throw new StepgraphError("CONFLICT", "The session has just stepped back.");
    }
    this.lastExecutions.set(ref.id + tenant, id);
    hub.announce(ref.id);
    await residents.resume({ tenant, id });
    return this.settled(ref, { execution: await executions.get({ tenant, id }), isNew: false }, Infinity, isAtRest);
  }

  async stop(ref: Ref): Promise<DebugSession> {
    const row = await this.rowOf(ref);
    const execution = await this.options.executions.stop({ tenant: ref.tenant, id: row.executionId });
    return { ...ref, execution, breakpoints: breakpointsIn(row) };
  }

  /** Gives the session's execution once it has ended, so that nothing more can happen in it that the fork would miss. */
  private async leave(ref: Ref, move: stepping.Move): Promise<Execution> {
    const { executions, history } = this.options;
    const left = await this.send(ref, { kind: "leave", atSeq: move.atSeq });
    if (left) return executions.settle(left, Infinity, ({ status }) => hasEnded(status));
    const { execution } = await this.get(ref);
    if (!hasEnded(execution.status)) throw new StepgraphError("CONFLICT", "The session has just stepped back.");
    // One that was left for a fork is still the session's if a crash came between.
    const isStopped =
      execution.status === "STOPPED" && (await history.error(execution))?.code !== stepping.STEPPED_BACK;
    if (isStopped) throw await this.endedError(execution);
    stepping.checkSeq(execution.lastSeq, move);
    return execution;
  }

  private async move(ref: Ref, command: SessionCommand, { waitMs = Infinity }: Patience): Promise<DebugSession> {
    checkWaitMs(waitMs);
    const sent = await this.send(ref, command);
    if (sent === undefined) throw await this.endedError((await this.get(ref)).execution);
    return this.settled(ref, sent, waitMs);
  }

  /** Undefined if the session's execution has ended. */
  private async send(ref: Ref, command: SessionCommand): Promise<Started | undefined> {
    const { tenant } = ref;
    const sendTo = (id: string): Promise<Started | undefined> => this.options.commander.send({ tenant, id }, command);
    const known = this.lastExecutions.get(ref.id + tenant);
    const sent = known === undefined ? undefined : await sendTo(known);
    if (sent) return sent;
    const { executionId } = await this.rowOf(ref);
    this.lastExecutions.set(ref.id + tenant, executionId);
    return executionId === known ? undefined : sendTo(executionId);
  }

  private async settled(ref: Ref, seen: Started, waitMs: number, isOver?: typeof isAtRest): Promise<DebugSession> {
    const { tenant, id } = ref;
    return { tenant, id, execution: await this.options.executions.settle(seen, waitMs, isOver) };
  }

  private async endedError(execution: Execution): Promise<StepgraphError> {
    const { status } = execution;
    const why = status === "STOPPED" ? (await this.options.history.error(execution))?.message : undefined;
    const mend = status === "STOPPED" ? "Start a new one." : "Step back, or start a new one.";
    return new StepgraphError("CONFLICT", [`The session has ended as ${status}.`, why, mend].filter(Boolean).join(" "));
  }

  private async rowOf(ref: Ref): Promise<DebugSessionRow> {
    const row = await this.options.store.debugSessions.find(ref);
    if (row === undefined) throw notFound("debug session", ref.id);
    return row;
  }

  private async show(row: DebugSessionRow): Promise<DebugSession> {
    const { tenant, id, executionId } = row;
    const execution = await this.options.executions.get({ tenant, id: executionId });
    return { tenant, id, execution, breakpoints: breakpointsIn(row) };
  }
}
