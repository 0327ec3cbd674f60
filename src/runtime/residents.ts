import { setTimeout as sleep } from "node:timers/promises";
import { hasEnded } from "../engine/records.js";
import { type ExecutionIdentity, ExecutionState } from "../engine/state.js";
import type { SecretValues } from "../engine/task-view.js";
import type { StepgraphError } from "../errors/stepgraph-error.js";
import type { Plan } from "../graph/plan.js";
import type { Wait } from "../graph/wait.js";
import { sqlStateOf } from "../store/drivers/errors.js";
import type { Execution, Parent } from "../store/executions.js";
import type { Ref } from "../store/ids.js";
import type { Admission, Append } from "../store/journal/append.js";
import type { Store } from "../store/store.js";
import type { Json } from "../values/json.js";
import { Alarm } from "./alarm.js";
import { now } from "./clock.js";
import { Fenced, GroupCommit, shuttingDown } from "./commit/group-commit.js";
import type { Tenure } from "./commit/journal-writer.js";
import type { Briefing } from "./debug/briefings.js";
import type { Pasts } from "./debug/pasts.js";
import type { Hub } from "./hub.js";
import { IdTable } from "./id-table.js";
import { Interruptions } from "./interruptions.js";
import type { Log } from "./log.js";
import { openRunner } from "./run/open-runner.js";
import type { Runner } from "./run/runner.js";
import type { NodeServices } from "./run/surroundings.js";
import type { Secrets } from "./services/secrets.js";
import type { States } from "./states.js";

const RECOVERY_BATCH = 200;
const CONTENTION_MS = 20;
const UNIQUE_VIOLATION = "23505";

export interface NewExecution extends ExecutionIdentity {
  tenant: string;
  plan: Plan;
  secrets: SecretValues;
  admission: Admission;
  conversationId: string | null;
  parent: Parent | null;
  input: Json;
  trigger: Json;
  /** Only for a run that has pins, a route or a basis. */
  briefing: Briefing | undefined;
}

export interface ResidentsOptions {
  store: Store;
  hub: Hub;
  states: States;
  secrets: Secrets;
  pasts: Pasts;
  services: NodeServices;
  /** Does what follows an execution's queueing or its end. It can reject only if that is overdue. */
  followUp(execution: Execution, isOverdue: boolean): Promise<void>;
  log: Log;
}

export function isDuplicateKey(error: unknown): boolean {
  return sqlStateOf(error) === UNIQUE_VIOLATION;
}

/** For these the time to wake is no timer of their own. */
function isFollowedUp({ status }: Execution): boolean {
  return status === "QUEUED" || hasEnded(status);
}

/** The executions that this process is running. One comes in by a start, a command, a timer or recovery. */
export class Residents {
  private readonly runners = new IdTable<{ tenant: string; runner: Runner }>();
  private readonly claiming = new Map<string, { runner: Promise<Runner | undefined>; onlyQueued: boolean }>();
  /** Those that went on by themselves. A refused command, such as an answer, is not held against its execution. */
  private readonly resumed = new WeakSet<Runner>();
  private readonly interruptions: Interruptions;
  private readonly committer: GroupCommit;
  private readonly alarm: Alarm;
  isClosing = false;

  constructor(private readonly options: ResidentsOptions) {
    this.committer = new GroupCommit(options.store.commit, options.log);
    this.interruptions = new Interruptions((ref) => this.resume(ref), options.log);
    this.alarm = new Alarm(
      options.store.executions,
      (due) => (isFollowedUp(due) ? options.followUp(due, true) : this.wake(due)),
      options.log,
    );
  }

  /** Why no work is taken at the moment, if none is. */
  get unavailability(): StepgraphError | undefined {
    return this.isClosing ? shuttingDown() : this.committer.outage;
  }

  /** Goes on with what an earlier process left, and starts watching the stored timers. */
  async recover(): Promise<void> {
    const orphans = await this.options.store.executions.listOrphans();
    for (let first = 0; first < orphans.length && !this.isClosing; first += RECOVERY_BATCH) {
      await Promise.all(orphans.slice(first, first + RECOVERY_BATCH).map((ref) => this.resume(ref)));
    }
    this.alarm.setFor(now());
  }

  /** Runs a new execution as far as it goes at once. Resolves with its first commit. */
  launch(execution: NewExecution): Promise<Execution> {
    this.assertAvailable();
    const { tenant, id, workflowId, version, mode, conversationId, parent, admission, input, trigger } = execution;
    const at = now();
    const state = new ExecutionState(execution.plan, { id, workflowId, version, mode });
    const { directions, assigned, recall } = execution.briefing ?? {};
    const basis = directions?.basis && { id: directions.basis.id, kind: directions.basis.kind };
    const tenure = { tenant, epoch: 1, startedAt: Math.floor(at), conversationId, parent, admission, basis };
    state.past = recall?.(state);
    const runner = this.admit(state, execution.secrets, tenure);
    const queued = conversationId === null ? undefined : true;
    runner.write({ kind: "started", at, input, trigger, queued, directions, assigned });
    runner.drive();
    return runner.journal.flushed();
  }

  /**
   * Lets `act` write records to an unfinished execution, wherever it was left, and resolves with their commit.
   * Undefined if it has ended or doesn't exist. With `onlyQueued`, one that has left the queue is not taken from its
   * owner, which would repeat its calls in flight.
   */
  async command(ref: Ref, act: (runner: Runner) => void, { onlyQueued = false } = {}): Promise<Execution | undefined> {
    for (;;) {
      this.assertAvailable();
      const runner = await this.acquire(ref, onlyQueued);
      if (runner === undefined) return undefined;
      if (runner.isClosed) continue;
      const hadEnded = runner.state.ended !== undefined;
      let refusal: { error: unknown } | undefined;
      try {
        if (!hadEnded) act(runner);
      } catch (error) {
        refusal = { error };
      }
      // Unless it was stopped, an execution whose node types are gone waits for a process that has them.
      if (runner.state.plan.runnable || runner.state.aborted) runner.drive();
      try {
        // A refusal waits too: it stands only if the state that it was based on is the true one.
        const execution = await runner.journal.flushed();
        if (refusal) throw refusal.error;
        return hadEnded ? undefined : execution;
      } catch (error) {
        if (!(error instanceof Fenced)) throw error;
        // Whoever took it from the queue meanwhile goes on with it.
        if (onlyQueued) return undefined;
        // Two processes that keep claiming in step would fence each other for ever.
        await sleep(Math.random() * CONTENTION_MS);
      }
    }
  }

  /** Gives a node run what it waits for, if it still does. An execution that can't go on here looks for it later. */
  async deliver(ref: Ref, run: number, isAwaited: (wait: Wait) => boolean, payload: Json): Promise<void> {
    await this.command(ref, (runner) => {
      if (!runner.state.plan.runnable) return;
      runner.deliver(run, isAwaited, payload);
      // Only a commit shows whether this runner is still the owner. A newer one may be waiting where it is not.
      runner.journal.touch();
    });
  }

  /** Lets calls in flight finish within the grace time. Whatever is left goes on in the next process. */
  async close(graceMs: number): Promise<void> {
    this.isClosing = true;
    await this.alarm.stop();
    await Promise.allSettled([...this.claiming.values()].map(({ runner }) => runner));
    const runners = this.runners.values().map(({ runner }) => runner);
    const drained = runners.map((runner) => runner.drain().then(() => runner.journal.flushed()));
    const timeout = new AbortController();
    await Promise.race([Promise.allSettled(drained), sleep(graceMs, undefined, timeout).catch(() => {})]);
    timeout.abort();
    for (const runner of runners) runner.close();
    this.committer.close();
  }

  private assertAvailable(): void {
    const { unavailability } = this;
    if (unavailability) throw unavailability;
  }

  /** Throws in an outage, so that the alarm looks again later and not at once: the timer stays due until then. */
  private async wake(ref: Ref): Promise<void> {
    if (this.committer.outage) throw this.committer.outage;
    await this.resume(ref);
  }

  private async resume(ref: Ref): Promise<void> {
    try {
      await this.command(ref, (runner) => {
        const { state } = runner;
        this.resumed.add(runner);
        const error = state.aborted ? undefined : this.interruptions.verdictOn(ref.id, state.seq);
        if (error) runner.write({ kind: "aborted", at: now(), error });
        if (state.plan.runnable) return;
        const problem = state.plan.diagnostics.find(({ severity }) => severity === "ERROR")?.message;
        this.options.log.warn({ executionId: ref.id, problem }, "An execution cannot go on with these node types.");
      });
    } catch (error) {
      this.reclaimLater(ref, error);
    }
  }

  private reclaimLater(ref: Ref, error: unknown): void {
    if (!this.isClosing) this.interruptions.resumeLater(ref, error);
  }

  private async acquire(ref: Ref, onlyQueued: boolean): Promise<Runner | undefined> {
    const resident = this.runners.get(ref.id);
    if (resident) return resident.tenant === ref.tenant ? resident.runner : undefined;
    const key = ref.id + ref.tenant;
    const earlier = this.claiming.get(key);
    if (earlier) return (await earlier.runner) ?? (earlier.onlyQueued ? this.acquire(ref, onlyQueued) : undefined);

    const runner = this.claim(ref, onlyQueued).finally(() => this.claiming.delete(key));
    this.claiming.set(key, { runner, onlyQueued });
    // The row may name this process by now and have lost its timer, so no one else would come for it.
    runner.catch((error: unknown) => this.reclaimLater(ref, error));
    // Awaited like the claim of those who join it, so that commands keep their order.
    return await runner;
  }

  private async claim(ref: Ref, onlyQueued: boolean): Promise<Runner | undefined> {
    const { store, states, pasts } = this.options;
    const claim = await (onlyQueued
      ? store.executions.claimQueued(ref)
      : (states.lastClaimOnPaused(ref) ?? store.executions.claim(ref)));
    if (claim === undefined) return undefined;
    const { execution, epoch } = claim;
    const { tenant, startedAt, conversationId, parent, basis } = execution;
    const { state, wasAtRest } = await states.load(execution);
    if (state.basis) state.past = (await pasts.recall(tenant, state.basis))(state);
    const secrets = await this.options.secrets.readFor(tenant, state.plan);
    const runner = this.admit(state, secrets, { tenant, epoch, startedAt, conversationId, parent, basis });
    if (execution.status === "RUNNING") runner.write({ kind: "recovered", at: now() });
    if (!state.plan.runnable) return runner;
    runner.journal.touch();
    if (!wasAtRest) for (const task of state.agenda.outside.values()) runner.lookFor(task);
    return runner;
  }

  private admit(state: ExecutionState, secrets: SecretValues, tenure: Tenure): Runner {
    const { tenant } = tenure;
    const { id } = state.identity;
    let committedSeq = state.seq;
    const runner = openRunner(this.options.services, secrets, {
      state,
      committer: this.committer,
      tenure,
      onCommitted: (append, isIdle) => {
        committedSeq = append.execution.lastSeq;
        this.committed(runner, append, isIdle);
      },
      onRefused: (error) => {
        this.evict(runner);
        this.options.hub.nudge(id);
        if (error instanceof Fenced || isDuplicateKey(error)) return;
        if (this.resumed.has(runner)) this.interruptions.noteRelapse(id, committedSeq, error);
        this.reclaimLater({ tenant, id }, error);
      },
    });
    this.runners.set(id, { tenant, runner });
    return runner;
  }

  private committed(runner: Runner, append: Append, isIdle: boolean): void {
    if (!append.owned && isIdle) {
      this.evict(runner);
      this.options.states.release(append, runner.state);
      if (append.wakeAt !== undefined) this.alarm.setFor(append.wakeAt);
    }
    this.options.hub.publish(append);
    if (append.wakeAt !== undefined && isFollowedUp(append.execution))
      void this.options.followUp(append.execution, false);
  }

  private evict(runner: Runner): void {
    if (!runner.isClosed) this.runners.delete(runner.state.identity.id);
    runner.close();
  }
}
