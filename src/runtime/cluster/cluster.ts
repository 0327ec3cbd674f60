import { BullQueue } from "../../adapters/queue/bull-queue.js";
import { postgresBackend, QUEUE_SCHEMA } from "../../adapters/queue/postgres-backend.js";
import { redisBackend } from "../../adapters/queue/redis-backend.js";
import type { WorkQueue } from "../../adapters/queue/work-queue.js";
import type { Line } from "../../store/database.js";
import { openLine } from "../../store/drivers/line.js";
import { routesOf } from "../../store/drivers/routes.js";
import { InstanceStore } from "../../store/instances.js";
import type { Store } from "../../store/store.js";
import type { Limits } from "../../values/limits.js";
import { within } from "../clock.js";
import type { Forward } from "../commander.js";
import { EVERYTHING, type Hub } from "../hub.js";
import type { Log } from "../log.js";
import type { Residents } from "../residents.js";
import type { Secrets } from "../services/secrets.js";
import { Bus } from "./bus.js";
import { Mail } from "./mail.js";
import { Membership } from "./membership.js";

/** Saying goodbye only saves the others time, so it is not waited for longer than this. */
const FAREWELL_MS = 2000;

/** How an instance on PostgreSQL reaches the others. */
export interface ClusterSettings {
  /** The database, without a pooler in between. */
  directUrl: string;
  /** Without it, the queue is in the database. */
  redisUrl?: string;
  /** An instance counts as dead once it has been silent for this long. */
  takeoverMs: number;
}

export interface ClusterParts {
  store: Store;
  hub: Hub;
  residents: Residents;
  limits: Limits;
  isWorker: boolean;
  secrets: Secrets;
  /** Called when there are other instances. */
  onPeers(): void;
  takeOver(hasDeaths: boolean): Promise<void>;
  log: Log;
}

/** All that an instance does because others may share its database. */
export class Cluster {
  private readonly bus: Bus;
  private readonly membership: Membership;
  readonly forward: Forward;

  constructor(
    private readonly connections: Connections,
    { takeoverMs }: ClusterSettings,
    private readonly parts: ClusterParts,
  ) {
    const { store, hub, secrets } = parts;
    const { instance } = store;
    const { line } = connections;
    this.bus = new Bus(line, instance, hub, store.executions);
    const mail = new Mail({ ...parts, patienceMs: takeoverMs * 3 });
    this.forward = (ref, holder, command) => {
      // The holder may have joined since the last heartbeat.
      this.bus.hasPeers = true;
      return mail.forward(ref, holder, command);
    };
    this.membership = new Membership({
      ...parts,
      store: new InstanceStore(line, instance),
      instance,
      keyCheck: secrets.keyring.checks.join(),
      takeoverMs,
      onSilence: (isSilent) => parts.residents.committer.noteSilence(isSilent),
      onPeers: (peers) => {
        this.bus.hasPeers = peers.length > 0;
        if (this.bus.hasPeers) parts.onPeers();
      },
    });
  }

  get leads(): boolean {
    return this.membership.leads;
  }

  get hasPeers(): boolean {
    return this.bus.hasPeers;
  }

  /** Whether it hears the others, and they it. */
  get isInTouch(): boolean {
    return this.membership.isInTouch && this.bus.isListening;
  }

  async join(): Promise<void> {
    this.parts.hub.relay = this.bus;
    try {
      await this.bus.listen();
      await this.membership.join();
    } catch (error) {
      await this.leave();
      throw error;
    }
  }

  stepDown(): void {
    this.membership.stepDown();
  }

  async leave(): Promise<void> {
    const deadline = performance.now() + FAREWELL_MS;
    await within(FAREWELL_MS, this.membership.leave());
    this.parts.hub.relay?.nudge(EVERYTHING);
    await within(deadline - performance.now(), Promise.all([this.bus.close(), this.connections.queue.close()]));
    this.parts.hub.relay = undefined;
    await this.connections.line.close();
  }
}

/** The connections beside the database's own. */
export interface Connections {
  line: Line;
  queue: WorkQueue;
}

export async function connect({ directUrl, redisUrl }: ClusterSettings): Promise<Connections> {
  const line = await openLine(directUrl, { needsQueueSchema: redisUrl === undefined ? QUEUE_SCHEMA : undefined });
  try {
    const backend =
      redisUrl === undefined ? postgresBackend(routesOf(directUrl)) : await redisBackend(redisUrl, line.databaseId);
    return { line, queue: new BullQueue(backend) };
  } catch (error) {
    await line.close();
    throw error;
  }
}
