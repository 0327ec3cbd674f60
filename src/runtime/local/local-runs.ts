import { randomUUID } from "node:crypto";
import type { Directions } from "../../engine/directions.js";
import type { Past } from "../../engine/past.js";
import type { Ended, ExecutionMode, JournalRecord, Started } from "../../engine/records.js";
import { ExecutionState } from "../../engine/state.js";
import type { SecretValues } from "../../engine/task-view.js";
import { checkInput } from "../../graph/check-input.js";
import type { Files } from "../../graph/files.js";
import type { HttpClient } from "../../graph/http-client.js";
import type { Knowledge } from "../../graph/knowledge.js";
import type { Models } from "../../graph/models.js";
import type { Plan } from "../../graph/plan.js";
import type { AwaitedEvent, Question, Wait } from "../../graph/wait.js";
import type { Parent } from "../../store/executions.js";
import type { Json, JsonObject } from "../../values/json.js";
import type { Limits } from "../../values/limits.js";
import { now } from "../clock.js";
import type { Committer } from "../commit/journal-writer.js";
import { type ExecutionEvent, eventsOf } from "../history/events.js";
import { checkChildDepth, childOutcome, refusalOfChild } from "../run/child.js";
import { openRunner } from "../run/open-runner.js";
import type { Runner } from "../run/runner.js";
import type { ChildRequest, NodeServices } from "../run/surroundings.js";
import { RateLimiter } from "../services/rate-limiter.js";
import type { ChildJournals } from "./child-journals.js";
import { memorySlots } from "./memory-stores.js";

export interface LocalWorkflow {
  plan: Plan;
  secrets: SecretValues;
}

export interface LocalOptions {
  limits: Limits;
  http: HttpClient;
  files: Files;
  models: Models;
  knowledge: Knowledge;
  /** The workflow that a `subworkflow` node names. Throws a `StepgraphError` if there is none. */
  findWorkflow(name: string): Promise<LocalWorkflow>;
  /** Gets an answer or an event's payload. The signal aborts once it is no longer wanted. */
  obtain(wait: Question | AwaitedEvent, signal: AbortSignal): Promise<Json>;
  /** `depth` is 0 for the run that was asked for, and counts the sub-workflows below it. */
  onEvent(event: ExecutionEvent, plan: Plan, depth: number): void;
  /** Only where a run may step back. */
  childJournals?: ChildJournals;
}

/** How a run begins, beside its input. */
export interface StartOptions {
  trigger?: Json;
  /** Variables that it takes over from an earlier execution. */
  assigned?: JsonObject;
  directions?: Directions;
  /** Gives the earlier results that it may reuse. */
  recall?: (state: ExecutionState) => Past;
  /** False where `start` is pinned or passed over, so that the input needn't suit it. */
  runsStart?: boolean;
}

export interface RunOptions extends StartOptions {
  /** Stops the run. */
  signal?: AbortSignal;
}

/** Hears what becomes of the records that a runner writes. */
export interface Listener {
  onCommitted(records: readonly JournalRecord[]): void;
  /** A fault of our own has closed the runner. */
  onRefused(error: unknown): void;
}

interface LocalRun {
  id: string;
  ended: Promise<Ended>;
  stop(): void;
}

/** Takes every record and keeps none. */
const FORGETFUL: Committer = {
  request(writer): void {
    setImmediate(() => {
      writer.drain();
      writer.committed();
    });
  },
};

const CLI_TRIGGER = { type: "cli" };

export function startedRecord(input: Json, { trigger = CLI_TRIGGER, assigned, directions }: StartOptions): Started {
  return { kind: "started", at: now(), input, trigger, assigned, directions };
}

/** Runs plans with the same scheduler as the server, but in memory alone. */
export class LocalRuns {
  private readonly children = new Map<string, LocalRun>();
  private readonly obtaining = new Map<Wait, AbortController>();
  private readonly workflowIds = new WeakMap<Plan, string>();
  private readonly services: NodeServices;

  constructor(private readonly options: LocalOptions) {
    const { limits, http, files, models, knowledge } = options;
    this.services = {
      limits,
      httpOf: () => http,
      filesOf: () => files,
      modelsOf: () => models,
      knowledgeOf: () => knowledge,
      rateLimiter: new RateLimiter(memorySlots()),
      outside: {
        startChild: async (request, cancellation) => {
          const child = await this.startChild(request).catch(refusalOfChild);
          if (cancellation.reason !== undefined) child.stop();
          return child.id;
        },
        planOf: async (_tenant, workflowId) => (await options.findWorkflow(workflowId).catch(refusalOfChild)).plan,
        mayHaveCome: () => true,
        lookUpWaits: true,
        lookUp: (_tenant, wait) => this.lookUp(wait),
        abandon: (_tenant, wait) => {
          if (wait.kind === "child") this.children.get(wait.executionId)?.stop();
          else this.obtaining.get(wait)?.abort();
        },
      },
    };
  }

  /** Throws at once if the input is wrong. */
  run(workflow: LocalWorkflow, input: Json, { signal, ...options }: RunOptions = {}): Promise<Ended> {
    const { ended, stop } = this.start(workflow, input, options);
    if (signal?.aborted) stop();
    signal?.addEventListener("abort", stop);
    return ended;
  }

  /** The state of a new execution, before its first record. */
  newState(plan: Plan, mode: ExecutionMode): ExecutionState {
    const workflowId = this.workflowIds.get(plan) ?? randomUUID();
    this.workflowIds.set(plan, workflowId);
    return new ExecutionState(plan, { id: randomUUID(), workflowId, version: 1, mode });
  }

  /** A runner that goes on from a state once it is driven. */
  open(state: ExecutionState, secrets: SecretValues, listener: Listener, parent: Parent | null = null): Runner {
    const { plan } = state;
    const runner = openRunner(this.services, secrets, {
      state,
      tenure: { tenant: "", epoch: 1, startedAt: Math.floor(now()), conversationId: null, parent },
      committer: FORGETFUL,
      onCommitted: (append) => {
        for (const event of eventsOf(append, plan)) this.options.onEvent(event, plan, parent?.ancestors.length ?? 0);
        listener.onCommitted(append.records);
      },
      onRefused(error) {
        runner.close();
        listener.onRefused(error);
      },
    });
    return runner;
  }

  private async startChild(request: ChildRequest): Promise<LocalRun> {
    const { workflowId, input, trigger, parent } = request;
    checkChildDepth(parent, this.options.limits);
    const child = this.start(await this.options.findWorkflow(workflowId), input, { trigger }, request);
    this.children.set(child.id, child);
    return child;
  }

  private async lookUp(wait: Wait): Promise<{ payload: Json } | undefined> {
    if (wait.kind === "child") {
      const { status, output, error } = await (this.children.get(wait.executionId) as LocalRun).ended;
      this.children.delete(wait.executionId);
      return { payload: childOutcome(wait.executionId, status, output, error ?? null) };
    }
    const controller = new AbortController();
    this.obtaining.set(wait, controller);
    try {
      return { payload: await this.options.obtain(wait, controller.signal) };
    } catch (error) {
      if (controller.signal.aborted) return undefined;
      throw error;
    } finally {
      this.obtaining.delete(wait);
    }
  }

  private start({ plan, secrets }: LocalWorkflow, input: Json, options: StartOptions, child?: ChildRequest): LocalRun {
    checkInput(plan, input, this.options.limits, options.runsStart);
    const state = this.newState(plan, "MANUAL");
    state.past = options.recall?.(state);
    const keep = child && this.options.childJournals?.adopt(state, child.basis);
    let stop = (): void => {};

    const ended = new Promise<Ended>((resolve, reject) => {
      const onCommitted = (records: readonly JournalRecord[]): void => {
        keep?.(records);
        if (state.ended === undefined) return;
        runner.close();
        resolve(state.ended);
      };
      const runner = this.open(state, secrets, { onCommitted, onRefused: reject }, child?.parent);
      stop = (): void => {
        runner.stop();
        runner.drive();
      };
      runner.write(startedRecord(input, options));
      runner.drive();
    });
    return { id: state.identity.id, ended, stop };
  }
}
