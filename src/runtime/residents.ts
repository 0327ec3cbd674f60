import { ExecutionState } from "../engine/state.js";
import type { SecretValues } from "../engine/task-view.js";
import type { StepgraphError } from "../errors/stepgraph-error.js";
import type { Plan } from "../graph/plan.js";
import type { Claim, Holder } from "../store/claims.js";
import { isDuplicateKey } from "../store/drivers/errors.js";
import type { Execution } from "../store/executions.js";
import type { Ref } from "../store/ids.js";
import type { Append } from "../store/journal/append.js";
import type { Store } from "../store/store.js";
import type { JsonObject } from "../values/json.js";
import { now } from "./clock.js";
import { Fenced, GroupCommit, shuttingDown } from "./commit/group-commit.js";
import { FOLLOW_UP_MS, type Tenure } from "./commit/journal-writer.js";
import type { Pasts } from "./debug/pasts.js";
import { type Hub, tenantTopic } from "./hub.js";
import { IdTable } from "./id-table.js";
import { Interruptions } from "./interruptions.js";
import type { Log } from "./log.js";
import type { NewExecution } from "./new-execution.js";
import { openRunner } from "./run/open-runner.js";
import { Runner } from "./run/runner.js";
import type { NodeServices } from "./run/surroundings.js";
import type { Secrets } from "./services/secrets.js";
import type { States } from "./states.js";
import type { Capacity } from "./work/capacity.js";

export interface ResidentsOptions {
  store: Store;
  hub: Hub;
  states: States;
  secrets: Secrets;
  pasts: Pasts;
  capacity: Capacity;
  services: NodeServices;
  /** The variables with which a queued execution begins. */
  variablesOf(execution: Execution, plan: Plan): Promise<JsonObject | undefined>;
  /** Called with each commit that sets a time to wake. */
  onDue(append: Append): void;
  /** Why new work can't be spread at the moment, if it can't. */
  queueProblem(): StepgraphError | undefined;
  log: Log;
}

interface Resident {
  tenant: string;
  runner: Runner;
  /** Without a place in the capacity it runs no node: it only takes a command, and hands the execution on. */
  hasPlace: boolean;
}

type Found = Runner | Holder | undefined;

/** The executions that this process has in hand. One comes in by a start, a command, or as work that is due. */
export class Residents {
  private readonly runners = new IdTable<Resident>();
  private readonly claiming = new Map<string, Promise<Found>>();
  /** Those that went on by themselves. A refused command, such as an answer, is not held against its execution. */
  private readonly resumed = new WeakSet<Runner>();
  private readonly unrunnable = new WeakSet<Plan>();
  private readonly interruptions: Interruptions;
  readonly committer: GroupCommit;
  private phase: "open" | "draining" | "closed" = "open";

  constructor(private readonly options: ResidentsOptions) {
    this.committer = new GroupCommit(options.store.commit, options.log);
    this.interruptions = new Interruptions((ref) => this.resume(ref), options.log);
  }

  /** Why no new work is taken at the moment, if none is. */
  get unavailability(): StepgraphError | undefined {
    return this.phase === "open" ? (this.committer.outage ?? this.options.queueProblem()) : shuttingDown();
  }

  get isClosed(): boolean {
    return this.phase === "closed";
  }

  /** What only finishes work that has begun, such as a stop or a child, is taken for as long as it can be stored. */
  assertAvailable(isFollowThrough: boolean): void {
    const problem = isFollowThrough && !this.isClosed ? this.committer.outage : this.unavailability;
    if (problem) throw problem;
  }

  /** Runs a new execution as far as it goes at once, or queues it. Resolves with its first commit. */
  launch(execution: NewExecution): Promise<Execution> {
    const { tenant, id, workflowId, version, mode, conversationId, parent, admission } = execution;
    const { input, trigger, traceparent } = execution;
    this.assertAvailable(parent !== null);
    const at = now();
    const state = new ExecutionState(execution.plan, { id, workflowId, version, mode });
    const { directions, assigned, recall } = execution.briefing ?? {};
    const basis = directions?.basis && { id: directions.basis.id, kind: directions.basis.kind };
    const { gate } = admission;
    const { labels } = execution;
    const startedAt = Math.floor(at);
    const tenure = { tenant, epoch: 1, startedAt, conversationId, parent, labels, admission, basis, gate };
    state.past = recall?.(state);
    const hasPlace = gate === undefined && this.options.capacity.takeForNewcomer();
    const runner = this.admit(state, execution.secrets, tenure, hasPlace);
    const queued = hasPlace ? undefined : true;
    runner.write({ kind: "started", at, input, trigger, traceparent, queued, directions, assigned });
    runner.drive();
    return runner.journal.flushed();
  }

  /**
   * The runner of an unfinished execution, claimed if need be, which the caller must then drive; or else the instance
   * that runs it. Undefined if it has ended or doesn't exist.
   */
  async acquire(ref: Ref): Promise<Found> {
    // The first caller awaits the claim as those who join it do, so that commands keep their order.
    return this.find(ref) ?? (await (this.claiming.get(ref.id + ref.tenant) ?? this.track(ref, this.claim(ref))));
  }

  /** The same without a claim. */
  async findOwn(ref: Ref): Promise<Runner | undefined> {
    await this.claiming.get(ref.id + ref.tenant)?.catch(() => {});
    return this.find(ref);
  }

  /** Goes on with an execution that was claimed as work. Never rejects. */
  async takeUp(claim: Claim, { evenIfFull = false } = {}): Promise<Runner | undefined> {
    const { execution } = claim;
    const hasPlace = this.options.capacity.take(evenIfFull);
    const opening = this.makeWayFor(claim).then((newer) => {
      if (newer && hasPlace) this.options.capacity.release();
      return newer ?? this.open(claim, hasPlace);
    });
    return this.goOn(await this.track(execution, opening).catch(() => undefined));
  }

  /** Goes on with an execution, unless another instance does. Never rejects. */
  async resume(ref: Ref): Promise<void> {
    if (!this.isClosed) this.goOn(await this.acquire(ref).catch(() => undefined));
  }

  /** Mends what lost replies and takeovers leave: a row without its runner, and a runner without its row. */
  async audit(): Promise<void> {
    const before = this.runners.values();
    const owned = await this.options.store.claims.listOwn();
    const ids = new Set(owned.map(({ id }) => id));
    for (const { runner } of before) {
      const { ended, identity } = runner.state;
      if (!runner.isClosed && !ended && !ids.has(identity.id)) runner.journal.touch();
    }
    for (const ref of owned) if (!this.find(ref) && !this.interruptions.isPending(ref)) void this.resume(ref);
  }

  /** Takes no new work, and hands each execution over once its calls in flight have ended. */
  async drain(): Promise<void> {
    this.phase = "draining";
    const handOver = ({ runner }: Resident): Promise<unknown> => runner.drain().then(() => runner.journal.flushed());
    const early = this.runners.values().map(handOver);
    await Promise.allSettled([...early, ...this.claiming.values()]);
    await Promise.allSettled(this.runners.values().map(handOver));
  }

  /** Cuts off what is still in flight. */
  close(): void {
    this.phase = "closed";
    for (const { runner } of this.runners.values()) runner.close();
    this.committer.close();
  }

  find({ tenant, id }: Ref): Runner | undefined {
    const resident = this.runners.get(id);
    return resident?.tenant === tenant ? resident.runner : undefined;
  }

  private goOn(found: Found): Runner | undefined {
    if (!(found instanceof Runner)) return undefined;
    this.resumed.add(found);
    found.drive();
    return found;
  }

  private track(ref: Ref, claim: Promise<Found>): Promise<Found> {
    const key = ref.id + ref.tenant;
    const tracked: Promise<Found> = claim.finally(
      () => this.claiming.get(key) === tracked && this.claiming.delete(key),
    );
    this.claiming.set(key, tracked);
    // The row may name this process by now and have lost its timer, so no one else would come for it.
    tracked.catch((error: unknown) => this.reclaimLater(ref, error));
    return tracked;
  }

  private reclaimLater({ tenant, id }: Ref, error: unknown): void {
    if (this.phase === "open") this.interruptions.resumeLater({ tenant, id }, error);
  }

  /** A command may have claimed the execution at the same time. Gives its runner, if that one's claim is the newer. */
  private async makeWayFor({ execution, epoch }: Claim): Promise<Runner | undefined> {
    const runner = await this.findOwn(execution);
    if (runner === undefined || runner.journal.epoch >= epoch) return runner;
    // Its last commit may have been taken or not, which only the database can tell its callers.
    runner.journal.touch();
    await runner.journal.flushed().catch(() => {});
    runner.journal.refused(new Fenced());
    return undefined;
  }

  private async claim(ref: Ref): Promise<Found> {
    const { store, states, capacity } = this.options;
    const claim = await (states.lastClaimOnPaused(ref) ?? store.claims.claim(ref));
    return claim && "execution" in claim ? this.open(claim, capacity.takeForNewcomer()) : claim;
  }

  private async open(claim: Claim, mayHavePlace: boolean): Promise<Runner> {
    const { states, pasts, capacity, variablesOf } = this.options;
    const { execution, epoch, gate, hasSlot } = claim;
    const { tenant, startedAt, conversationId, parent, labels, basis } = execution;
    let hasPlace = false;
    try {
      const { state, wasAtRest } = await states.load(claim);
      const { plan } = state;
      const isAdmitted = state.isQueued && gate === undefined && mayHavePlace && plan.runnable;
      const assigned = isAdmitted ? await variablesOf(execution, plan) : undefined;
      if (state.basis) state.past = (await pasts.recall(tenant, state.basis))(state);
      const secrets = await this.options.secrets.readFor(tenant, plan);
      if (this.isClosed) throw shuttingDown();

      hasPlace = mayHavePlace && plan.runnable && this.phase === "open";
      const tenure = { tenant, epoch, startedAt, conversationId, parent, labels, basis, gate, hasSlot };
      const runner = this.admit(state, secrets, tenure, hasPlace);
      if (execution.status === "RUNNING") runner.write({ kind: "recovered", at: now() });
      if (isAdmitted && hasPlace) runner.write({ kind: "admitted", at: now(), assigned });
      const error = state.aborted ? undefined : this.interruptions.verdictOn(claim);
      if (error) runner.write({ kind: "aborted", at: now(), error });
      runner.journal.touch();
      if (!plan.runnable) this.leaveToOthers(runner);
      else if (!wasAtRest) for (const task of state.agenda.outside.values()) runner.lookFor(task);
      return runner;
    } finally {
      if (mayHavePlace && !hasPlace) capacity.release();
    }
  }

  /** An execution whose node types this process lacks waits for one that has them. */
  private leaveToOthers({ state: { plan, identity }, journal }: Runner): void {
    journal.handOver(now() + FOLLOW_UP_MS);
    if (this.unrunnable.has(plan)) return;
    this.unrunnable.add(plan);
    const problem = plan.diagnostics.find(({ severity }) => severity === "ERROR")?.message;
    this.options.log.warn({ executionId: identity.id, problem }, "An execution cannot go on with these node types.");
  }

  private admit(state: ExecutionState, secrets: SecretValues, tenure: Tenure, hasPlace: boolean): Runner {
    const { tenant } = tenure;
    const { id, workflowId } = state.identity;
    let committedSeq = state.seq;
    const runner = openRunner(this.options.services, secrets, {
      state,
      committer: this.committer,
      tenure,
      onCommitted: (append, isIdle) => {
        committedSeq = append.execution.lastSeq;
        this.committed(resident, append, isIdle);
      },
      onRefused: (error) => {
        this.evict(resident);
        this.options.hub.announce(id);
        if (error instanceof Fenced && error.isUncertain)
          for (const topic of [workflowId, tenantTopic(tenant)]) this.options.hub.announce(topic);
        if (error instanceof Fenced || isDuplicateKey(error)) return;
        if (this.resumed.has(runner)) this.interruptions.noteRelapse(id, committedSeq, error);
        this.reclaimLater({ tenant, id }, error);
      },
    });
    const resident = { tenant, runner, hasPlace };
    this.runners.set(id, resident);
    if (!hasPlace) void runner.drain();
    return runner;
  }

  private committed(resident: Resident, append: Append, isIdle: boolean): void {
    if (!append.owned && isIdle) {
      this.evict(resident);
      this.options.states.release(append, resident.runner.state);
    }
    this.options.hub.publish(append);
    if (append.wakeAt !== undefined) this.options.onDue(append);
  }

  private evict({ runner, hasPlace }: Resident): void {
    if (runner.isClosed) return;
    this.runners.delete(runner.state.identity.id);
    runner.close();
    if (hasPlace) this.options.capacity.release();
  }
}
