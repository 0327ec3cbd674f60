import { type ExecutionMode, hasEnded } from "../../engine/records.js";
import { notFound, StepgraphError } from "../../errors/stepgraph-error.js";
import type { Execution, ExecutionStore } from "../../store/executions.js";
import type { Ref } from "../../store/ids.js";
import type { WaitStore } from "../../store/waits.js";
import type { Json } from "../../values/json.js";
import { now, setTimerFor } from "../clock.js";
import type { Commander } from "../commander.js";
import type { Hub } from "../hub.js";
import { type ExecutionFilter, listExecutions } from "./execution-lists.js";
import { toLabels } from "./labels.js";
import type { Page } from "./page.js";
import type { Start, Started, Starter } from "./starter.js";

export const API_TRIGGER: Json = { type: "api" };

const REREAD_MS = 250;

export interface StartRequest {
  workflowId: string;
  input?: Json;
  /** PRODUCTION by default. */
  mode?: ExecutionMode;
  /** By default the one that the mode implies. */
  version?: number;
  /** How long to wait for it to end or pause. Without this, the answer comes once it is stored. */
  waitMs?: number;
  idempotencyKey?: string;
  conversationId?: string;
  /** An object of texts, by which it can be found. */
  labels?: unknown;
  /** How the run began; the API by default. */
  trigger?: Json;
  /** The W3C trace context of whoever asks. */
  traceparent?: string;
  /** MANUAL only: run no further than this node. */
  destinationNodeId?: string;
  /** MANUAL only: reuse this execution's results wherever nothing that they depend on has changed. */
  reuseExecutionId?: string;
}

export interface RetryRequest {
  /** By default the one that the execution ran. */
  version?: number;
  waitMs?: number;
  /** The W3C trace context of whoever asks. */
  traceparent?: string;
}

export function checkWaitMs(waitMs: number): void {
  if (!(waitMs >= 0)) throw new StepgraphError("BAD_USER_INPUT", "`waitMs` must be 0 or more.");
}

export function toStart(tenant: string, request: StartRequest): Start {
  const { workflowId, input, destinationNodeId, reuseExecutionId, idempotencyKey, conversationId } = request;
  const { mode = "PRODUCTION", version, trigger = API_TRIGGER } = request;
  if (mode === "DEBUG") {
    throw new StepgraphError("BAD_USER_INPUT", "A DEBUG execution needs a session. Use startDebugSession.");
  }
  if (mode !== "MANUAL" && (destinationNodeId ?? reuseExecutionId) !== undefined) {
    throw new StepgraphError("BAD_USER_INPUT", "`destinationNodeId` and `reuseExecutionId` need the mode MANUAL.");
  }
  const basis = reuseExecutionId === undefined ? undefined : ({ kind: "REUSE", id: reuseExecutionId } as const);
  return {
    tenant,
    workflowId,
    version,
    mode,
    input,
    trigger,
    traceparent: request.traceparent,
    idempotencyKey,
    conversationId,
    labels: toLabels(request.labels),
    destinationNodeId,
    basis,
  };
}

/** Nothing more will happen unless someone asks for it. */
function isSettled({ status, hasQuestion }: Execution): boolean {
  return hasEnded(status) || status === "PAUSED" || (status === "WAITING" && hasQuestion === true);
}

export class Executions {
  constructor(
    private readonly store: ExecutionStore,
    private readonly starter: Starter,
    private readonly commander: Commander,
    private readonly hub: Hub,
    private readonly waits: WaitStore,
  ) {}

  find(ref: Ref): Promise<Execution | undefined> {
    return this.store.find(ref);
  }

  async get(ref: Ref): Promise<Execution> {
    const execution = await this.store.find(ref);
    if (execution === undefined) throw notFound("execution", ref.id);
    return execution;
  }

  /** Newest first. */
  list(tenant: string, filter: ExecutionFilter): Promise<Page<Execution>> {
    return listExecutions(this.store, tenant, filter);
  }

  async start(tenant: string, request: StartRequest): Promise<Execution> {
    const { waitMs = 0 } = request;
    const start = toStart(tenant, request);
    checkWaitMs(waitMs);
    return this.settle(await this.starter.start(start), waitMs);
  }

  /** A new execution that keeps what succeeded and runs the rest. Asking again for the same version finds it. */
  async retry(ref: Ref, { version, waitMs = 0, traceparent }: RetryRequest = {}): Promise<Execution> {
    checkWaitMs(waitMs);
    return this.settle(await this.starter.start({ ...(await this.toRetry(ref, version)), traceparent }), waitMs);
  }

  /** The start that retries an execution, by default on its own version. */
  async toRetry(ref: Ref, wanted?: number): Promise<Start> {
    const { tenant, id, workflowId, mode, status, conversationId, labels, version: own } = await this.get(ref);
    if (!hasEnded(status)) {
      throw new StepgraphError("CONFLICT", `The execution is still ${status}. Stop it, or wait for its end.`);
    }
    const version = wanted ?? own;
    return {
      tenant,
      workflowId,
      version,
      mode: mode === "DEBUG" ? "MANUAL" : mode,
      input: undefined,
      trigger: API_TRIGGER,
      conversationId: conversationId ?? undefined,
      labels,
      basis: { kind: "RETRY", id },
      idempotencyKey: `retry of ${id} on version ${version}`,
    };
  }

  /** Aborts the calls in flight and answers once it is STOPPED. One that has ended is answered as it is. */
  async stop(ref: Ref): Promise<Execution> {
    const stopping = await this.commander.send(ref, { kind: "stop" });
    return stopping ? this.settle(stopping, Infinity, ({ status }) => hasEnded(status)) : this.get(ref);
  }

  /** Waits until the execution has ended, paused or come to wait for a person, the time is up, or the process stops. */
  settle({ execution, isNew }: Started, waitMs: number, isOver = isSettled): Execution | Promise<Execution> {
    if (waitMs === 0 || isOver(execution) || this.hub.isClosed) return execution;
    return new Promise((resolve) => {
      let latest = execution;
      let isFinished = false;
      let retry: NodeJS.Timeout | undefined;
      const finish = (): void => {
        isFinished = true;
        clearTimeout(timer);
        clearTimeout(retry);
        unwatch();
        resolve(latest);
      };
      const see = (seen: Execution | undefined): void => {
        if (seen && seen.position > latest.position) latest = seen;
        if (isOver(latest) || this.hub.isClosed) finish();
        else if (isOver === isSettled && latest.status === "WAITING" && latest.hasQuestion === undefined)
          lookForQuestion(latest);
      };
      const lookForQuestion = (waiting: Execution): void => {
        const finishIf = (hasQuestion: boolean): unknown => hasQuestion && latest === waiting && finish();
        this.waits.hasQuestion(waiting).then(finishIf, rereadSoon);
      };
      const reread = (): void => void this.store.find(execution).then(see, rereadSoon);
      // What the failed read would have shown may be the last change, of which no more news will come.
      const rereadSoon = (): void => {
        clearTimeout(retry);
        if (!isFinished) retry = setTimeout(reread, REREAD_MS);
      };
      const unwatch = this.hub.watch(execution.id, (append) =>
        append || this.hub.isClosed ? see(append?.execution) : reread(),
      );
      const timer = setTimerFor(now() + waitMs, finish);
      // One that has left this process may have been run to its end elsewhere, before its commit's reply came.
      if (isNew && this.commander.runsHere(execution)) see(undefined);
      else reread();
    });
  }
}
