import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { hasEnded } from "../engine/records.js";
import { type ExecutionIdentity, ExecutionState } from "../engine/state.js";
import type { SecretValues } from "../engine/task-view.js";
import type { StepgraphError } from "../errors/stepgraph-error.js";
import type { Plan } from "../graph/plan.js";
import { sqlStateOf } from "../store/drivers/errors.js";
import type { Claim, Execution } from "../store/executions.js";
import type { Ref } from "../store/ids.js";
import type { Admission, Append } from "../store/journal/append.js";
import { BEGINNING } from "../store/journal/reader.js";
import type { Store } from "../store/store.js";
import type { Json } from "../values/json.js";
import { Alarm } from "./alarm.js";
import { now } from "./clock.js";
import { Fenced, GroupCommit, shuttingDown } from "./commit/group-commit.js";
import type { Hub } from "./hub.js";
import { IdTable } from "./id-table.js";
import { describeFault, type Log } from "./log.js";
import { type NodeServices, openRunner } from "./run/open-runner.js";
import type { Runner } from "./run/runner.js";
import type { Secrets } from "./services/secrets.js";
import type { Versions } from "./services/versions.js";

/** Folded states of executions at rest are kept for a while, since a step or a timer often follows soon. */
const RESTING_STATES = { max: 256, ttl: 10 * 60 * 1000 };

const RECOVERY_BATCH = 200;
const RECLAIM_MS = 5000;
const UNIQUE_VIOLATION = "23505";

export interface NewExecution extends ExecutionIdentity {
  tenant: string;
  plan: Plan;
  secrets: SecretValues;
  admission: Admission;
  input: Json;
  trigger: Json;
}

export interface ResidentsOptions {
  store: Store;
  hub: Hub;
  versions: Versions;
  secrets: Secrets;
  services: NodeServices;
  log: Log;
}

export function isDuplicateKey(error: unknown): boolean {
  return sqlStateOf(error) === UNIQUE_VIOLATION;
}

/** The executions that this process is running. One comes in by a start, a command, a timer or recovery. */
export class Residents {
  private readonly runners = new IdTable<{ tenant: string; runner: Runner }>();
  private readonly claiming = new Map<string, Promise<Runner | undefined>>();
  private readonly interrupted = new Set<string>();
  private readonly resting = new LRUCache<string, ExecutionState>(RESTING_STATES);
  private readonly committer: GroupCommit;
  private readonly alarm: Alarm;
  private isClosing = false;

  constructor(private readonly options: ResidentsOptions) {
    this.committer = new GroupCommit(options.store.commit, options.log);
    this.alarm = new Alarm(options.store.executions, (ref) => this.wake(ref), options.log);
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
  launch({
    tenant,
    plan,
    secrets,
    admission,
    input,
    trigger,
    id,
    workflowId,
    version,
    mode,
  }: NewExecution): Promise<Execution> {
    this.assertAvailable();
    const at = now();
    const state = new ExecutionState(plan, { id, workflowId, version, mode });
    const runner = this.admit(state, secrets, { tenant, epoch: 1, startedAt: Math.floor(at), admission });
    runner.write({ kind: "started", at, input, trigger });
    runner.drive();
    return runner.journal.flushed();
  }

  /**
   * Lets `act` write records to an unfinished execution, wherever it was left, and resolves with their commit.
   * Undefined if it has ended or doesn't exist.
   */
  async command(ref: Ref, act: (runner: Runner) => void): Promise<Execution | undefined> {
    for (;;) {
      this.assertAvailable();
      const runner = await this.acquire(ref);
      if (runner === undefined) return undefined;
      if (runner.isClosed) continue;
      try {
        if (!runner.state.ended) act(runner);
      } finally {
        // Unless it was stopped, an execution whose node types are gone waits for a process that has them.
        if (runner.state.plan.runnable || runner.state.aborted) runner.drive();
      }
      try {
        return await runner.journal.flushed();
      } catch (error) {
        if (!(error instanceof Fenced)) throw error;
      }
    }
  }

  /** Lets calls in flight finish within the grace time. Whatever is left goes on in the next process. */
  async close(graceMs: number): Promise<void> {
    this.isClosing = true;
    await this.alarm.stop();
    await Promise.allSettled(this.claiming.values());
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
      await this.command(ref, ({ state }) => {
        if (state.plan.runnable) return;
        const problem = state.plan.diagnostics.find(({ severity }) => severity === "ERROR")?.message;
        this.options.log.warn({ executionId: ref.id, problem }, "An execution cannot go on with these node types.");
      });
    } catch (error) {
      this.reclaimLater(ref, error);
    }
  }

  /** The journal is whole up to its last commit, so the execution can go on from there. */
  private reclaimLater(ref: Ref, error: unknown): void {
    const key = ref.id + ref.tenant;
    if (this.isClosing || this.interrupted.has(key)) return;
    this.interrupted.add(key);
    this.options.log.error({ executionId: ref.id, ...describeFault(error) }, "An execution was interrupted.");
    setTimeout(() => {
      this.interrupted.delete(key);
      void this.resume(ref);
    }, RECLAIM_MS).unref();
  }

  private async acquire(ref: Ref): Promise<Runner | undefined> {
    const resident = this.runners.get(ref.id);
    if (resident) return resident.tenant === ref.tenant ? resident.runner : undefined;
    const key = ref.id + ref.tenant;
    let claiming = this.claiming.get(key);
    if (claiming === undefined) {
      claiming = this.claim(ref).finally(() => this.claiming.delete(key));
      this.claiming.set(key, claiming);
      // The row may name this process by now and have lost its timer, so no one else would come for it.
      claiming.catch((error: unknown) => this.reclaimLater(ref, error));
    }
    return claiming;
  }

  private async claim(ref: Ref): Promise<Runner | undefined> {
    const claim = await this.options.store.executions.claim(ref);
    if (claim === undefined) return undefined;
    const { execution, epoch } = claim;
    const { tenant, startedAt } = execution;
    const state = await this.fold(claim);
    const runner = this.admit(state, await this.options.secrets.readFor(tenant, state.plan), {
      tenant,
      epoch,
      startedAt,
    });
    if (execution.status === "RUNNING") runner.write({ kind: "recovered", at: now() });
    else if (state.plan.runnable) runner.journal.touch();
    return runner;
  }

  private async fold({ execution }: Claim): Promise<ExecutionState> {
    const { store, versions } = this.options;
    const { id, workflowId, version, mode } = execution;
    const rested = this.resting.get(id);
    this.resting.delete(id);
    if (rested?.position === execution.position) return rested;

    const state = new ExecutionState(await versions.planOf(execution), { id, workflowId, version, mode });
    for await (const entries of store.journal.scan(execution, BEGINNING)) {
      const packed = entries.map((entry) => entry.record);
      for (const record of await store.values.unpackRecords(execution, packed)) state.apply(record);
    }
    return state;
  }

  private admit(
    state: ExecutionState,
    secrets: SecretValues,
    {
      tenant,
      epoch,
      startedAt,
      admission,
    }: { tenant: string; epoch: number; startedAt: number; admission?: Admission },
  ): Runner {
    const { id } = state.identity;
    const runner = openRunner(this.options.services, secrets, {
      state,
      committer: this.committer,
      tenant,
      epoch,
      startedAt,
      admission,
      onCommitted: (append, isIdle) => this.committed(runner, append, isIdle),
      onRefused: (error) => {
        this.evict(runner);
        this.options.hub.nudge(id);
        if (!(error instanceof Fenced || isDuplicateKey(error))) this.reclaimLater({ tenant, id }, error);
      },
    });
    this.runners.set(id, { tenant, runner });
    return runner;
  }

  private committed(runner: Runner, append: Append, isIdle: boolean): void {
    if (!append.owned && isIdle) {
      this.evict(runner);
      if (!hasEnded(append.execution.status)) this.resting.set(append.execution.id, runner.state);
      if (append.wakeAt !== undefined) this.alarm.setFor(append.wakeAt);
    }
    this.options.hub.publish(append);
  }

  private evict(runner: Runner): void {
    if (!runner.isClosed) this.runners.delete(runner.state.identity.id);
    runner.close();
  }
}
