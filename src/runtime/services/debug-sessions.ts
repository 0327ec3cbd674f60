import type { Address } from "../../engine/records.js";
import { addressOf } from "../../engine/scheduler.js";
import type { ExecutionState } from "../../engine/state.js";
import { notFound, StepgraphError } from "../../errors/stepgraph-error.js";
import { listNames, quote } from "../../graph/diagnostic.js";
import type { DebugSessionStore } from "../../store/debug-sessions.js";
import type { Execution } from "../../store/executions.js";
import type { Ref } from "../../store/ids.js";
import type { Json } from "../../values/json.js";
import { now } from "../clock.js";
import type { Residents } from "../residents.js";
import { API_TRIGGER, type Executions } from "./executions.js";
import type { Starter } from "./starter.js";

export interface DebugSession extends Ref {
  execution: Execution;
}

export interface StepRequest {
  /** Runs only this one of the next nodes. */
  nodeId?: string;
  /** The step is refused with CONFLICT unless this is the execution's `lastSeq`. */
  atSeq?: number;
}

/** Which node a step releases; undefined for all. Throws if the session can't take the step. */
function checkStep(state: ExecutionState, { nodeId, atSeq }: StepRequest): Address | undefined {
  if (nodeId !== undefined && !state.plan.nodesById.has(nodeId)) {
    throw new StepgraphError("BAD_USER_INPUT", `The workflow has no node ${quote(nodeId)}.`);
  }
  if (atSeq !== undefined && atSeq !== state.seq) {
    throw new StepgraphError("CONFLICT", `The session has moved on: its lastSeq is ${state.seq}, not ${atSeq}.`);
  }
  if (!state.plan.runnable) {
    throw new StepgraphError("CONFLICT", "The session's version no longer fits its node types. See its diagnostics.");
  }
  const held = state.agenda.held.all();
  if (state.status === "RUNNING" || held.length === 0) {
    throw new StepgraphError("CONFLICT", "The session is still busy with its last step.");
  }
  if (nodeId === undefined) return undefined;
  const task = held.find(({ node }) => node.id === nodeId);
  if (task) return addressOf(task);
  const next = listNames(held.map(({ node }) => node.id));
  throw new StepgraphError("CONFLICT", `Node ${quote(nodeId)} is not next. The next nodes are ${next}.`);
}

/** A debug session is an execution whose ready queue waits for a step. */
export class DebugSessions {
  constructor(
    private readonly store: DebugSessionStore,
    private readonly executions: Executions,
    private readonly starter: Starter,
    private readonly residents: Residents,
  ) {}

  async find(ref: Ref): Promise<DebugSession | undefined> {
    const row = await this.store.find(ref);
    return row && { ...ref, execution: await this.executions.get({ tenant: ref.tenant, id: row.executionId }) };
  }

  /** On the latest version. Answers once it is paused before its first node. */
  async start(
    tenant: string,
    { workflowId, input = null, trigger = API_TRIGGER }: { workflowId: string; input?: Json; trigger?: Json },
  ): Promise<DebugSession> {
    const started = await this.starter.start({ tenant, workflowId, mode: "DEBUG", input, trigger });
    const execution = await this.executions.settle(started, Infinity);
    const { id } = await this.store.create(tenant, execution.id);
    return { tenant, id, execution };
  }

  /** Answers once it is paused again or has ended. */
  async step(ref: Ref, request: StepRequest = {}): Promise<DebugSession> {
    let isTaken = false;
    const stepped = await this.residents.command(await this.executionOf(ref), (runner) => {
      runner.write({ kind: "stepped", at: now(), only: checkStep(runner.state, request) });
      isTaken = true;
    });
    if (stepped === undefined || !isTaken)
      throw new StepgraphError("CONFLICT", "The session has ended. Start a new one.");
    return { ...ref, execution: await this.executions.settle({ execution: stepped, isNew: true }, Infinity) };
  }

  async stop(ref: Ref): Promise<DebugSession> {
    return { ...ref, execution: await this.executions.stop(await this.executionOf(ref)) };
  }

  private async executionOf(ref: Ref): Promise<Ref> {
    const row = await this.store.find(ref);
    if (row === undefined) throw notFound("debug session", ref.id);
    return { tenant: ref.tenant, id: row.executionId };
  }
}
