import { MemoryQueue } from "../../adapters/queue/work-queue.js";
import type { Execution } from "../../store/executions.js";
import type { Append } from "../../store/journal/append.js";
import type { Limits } from "../../values/limits.js";
import { now, within } from "../clock.js";
import { Cluster, type ClusterSettings, type Connections } from "../cluster/cluster.js";
import { Commander, type Forward } from "../commander.js";
import { FOLLOW_UP_MS } from "../commit/journal-writer.js";
import { WORK } from "../hub.js";
import { Residents, type ResidentsOptions } from "../residents.js";
import { Alarm } from "./alarm.js";
import { Capacity } from "./capacity.js";
import { Dispatcher } from "./dispatcher.js";
import { Trials } from "./trials.js";

/** A stored command that is this old has lost its sender. */
const COMMAND_LIFE_MS = 60 * 60 * 1000;

/** What is left after this long is taken over as after a crash. */
const RELEASE_MS = 2000;

export interface WorkOptions extends Omit<ResidentsOptions, "capacity" | "onDue" | "queueProblem"> {
  limits: Limits;
  /** How many executions it runs at once; 0 for an instance that only serves the API. */
  maxExecutions: number;
  /** Undefined where no other process can use the database. */
  cluster: { settings: ClusterSettings; connections: Connections } | undefined;
  /** Does what follows an execution's queueing or its end. Never rejects. */
  followUp(execution: Execution): Promise<void>;
  /** Delivers the stored events that their senders' instances have not: all, or those sent before then. Never rejects. */
  deliverEvents(sentBefore?: number): Promise<void>;
}

/** How executions come to be run by this instance, and leave it: by the queue, by timers, by takeover and hand-over. */
export class Work {
  readonly residents: Residents;
  readonly commander: Commander;
  readonly dispatcher: Dispatcher;
  readonly capacity: Capacity;
  private readonly alarm: Alarm;
  private readonly trials: Trials;
  private readonly cluster: Cluster | undefined;
  private readonly queue: Connections["queue"];
  private isRecovered = false;
  private isDraining = false;

  constructor(private readonly options: WorkOptions) {
    const { store, limits, log, followUp, maxExecutions } = options;
    const { claims } = store;
    const queue = options.cluster?.connections.queue ?? new MemoryQueue();
    const capacity = new Capacity(maxExecutions);
    const residents = new Residents({
      ...options,
      capacity,
      onDue: (append) => this.onDue(append),
      queueProblem: () => queue.problem,
    });
    const onEmptyTurn = (): void => this.alarm.setFor(now());
    const onLeftOver = (): void => options.hub.relay?.nudge(WORK);
    this.queue = queue;
    this.capacity = capacity;
    this.residents = residents;
    this.dispatcher = new Dispatcher({ queue, claims, capacity, residents, onEmptyTurn, onLeftOver, log });
    this.trials = new Trials(claims, residents, capacity, log);
    this.alarm = new Alarm({
      due: store.due,
      wake: (tenant) => this.dispatcher.wake(tenant),
      followUp,
      sweep: () => this.sweep(),
      log,
    });
    this.cluster =
      options.cluster &&
      new Cluster(options.cluster.connections, options.cluster.settings, {
        ...options,
        residents,
        isWorker: maxExecutions > 0,
        onPeers: () => this.isRecovered && this.dispatcher.start(),
        takeOver: (hasDeaths) => this.takeOver(hasDeaths),
      });
    const forward: Forward = this.cluster?.forward ?? (async () => false);
    this.commander = new Commander(residents, store.executions, forward, limits);
  }

  /** Whether this instance does what only one may do. */
  get leads(): boolean {
    return this.cluster?.leads ?? true;
  }

  get isReady(): boolean {
    return this.residents.unavailability === undefined && (this.cluster?.isInTouch ?? true);
  }

  /** Must come before any execution is started. */
  async join(): Promise<void> {
    await this.cluster?.join();
  }

  /** Goes on with what earlier processes left, and starts watching the stored timers. */
  async recover(): Promise<void> {
    const { hub, deliverEvents } = this.options;
    this.isRecovered = true;
    if (this.cluster?.hasPeers) this.dispatcher.start();
    hub.watch(WORK, () => {
      this.alarm.setFor(now());
      this.trials.hold();
    });
    await (this.cluster ? deliverEvents() : this.takeOver(true));
    await this.alarm.ring();
  }

  /** Takes no new work. Within the grace time, calls in flight finish, and then `afterwards` does. */
  async drain(graceMs: number, afterwards: () => Promise<void>): Promise<void> {
    this.isDraining = true;
    this.capacity.close();
    this.cluster?.stepDown();
    const stopped = Promise.all([this.alarm.stop(), this.dispatcher.close()]);
    const drained = Promise.all([stopped, this.residents.drain()]);
    await within(
      graceMs,
      drained.then(afterwards).then(() => this.residents.drain()),
    );
    this.residents.close();
    await within(RELEASE_MS, stopped);
  }

  /** Gives up whatever it still owns. */
  async leave(): Promise<void> {
    await within(RELEASE_MS, this.options.store.claims.releaseOwn(now()));
    await (this.cluster ? this.cluster.leave() : this.queue.close());
  }

  private onDue({ execution, wakeAt = Infinity, owesFollowUp }: Append): void {
    if (owesFollowUp) void this.options.followUp(execution);
    if (this.isDraining) this.options.hub.relay?.nudge(WORK);
    else if (wakeAt <= now()) void this.dispatcher.offer(execution.tenant);
    else this.alarm.setFor(wakeAt);
  }

  private async sweep(): Promise<void> {
    this.trials.hold();
    // An instance may leave with a delivery still to be tried again, and no death or start need follow.
    if (this.cluster) void this.options.deliverEvents(now() - FOLLOW_UP_MS);
    await this.residents.audit();
  }

  private async takeOver(hasDeaths: boolean): Promise<void> {
    const { store, hub, deliverEvents } = this.options;
    if ((await store.claims.releaseOrphans(now())) > 0 || hasDeaths) hub.announce(WORK);
    if (!hasDeaths) return;
    await deliverEvents();
    if (this.cluster) await store.commands.deleteSentBefore(now() - COMMAND_LIFE_MS);
  }
}
