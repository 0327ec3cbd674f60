import { StepgraphError } from "../../errors/stepgraph-error.js";
import type { InstanceStore, Peer } from "../../store/instances.js";
import { Bell } from "../bell.js";
import { EVERYTHING, type Hub, INSTANCES } from "../hub.js";
import { describeFault, type Log } from "../log.js";
import { canShareSecrets } from "../services/keyring.js";

/** In each `takeoverMs`. */
const BEATS = 6;

/** The executions of an instance that has no row are looked for this often in any case, in beats. */
const BEATS_PER_SWEEP = 10;

const RETRY_MS = 200;
const SILENCE_MS = 1000;

export interface MembershipOptions {
  store: InstanceStore;
  instance: string;
  isWorker: boolean;
  /** The checks of its secret keys, joined by commas. */
  keyCheck: string;
  takeoverMs: number;
  hub: Hub;
  /** Called whenever the other instances have changed, before anyone is told. */
  onPeers(peers: Peer[]): void;
  /** Called with each heartbeat: whether none has been stored for so long that it is more than a dropped connection. */
  onSilence(isSilent: boolean): void;
  /** Takes the executions from instances that have no row. `hasDeaths` tells that one has just lost its row. */
  takeOver(hasDeaths: boolean): Promise<void>;
  log: Log;
}

/** Keeps this instance's heartbeat going, and declares those dead whose heartbeat has stopped. */
export class Membership {
  isWorker: boolean;
  /** Whether its last heartbeat was stored. */
  isInTouch = true;
  private peers: Peer[] = [];
  private readonly bell = new Bell();
  private beating: Promise<void> | undefined;
  private isClosed = false;
  /** By the monotonic clock: its last heartbeat, and from when on it may judge the others. */
  private beatAt = 0;
  private judgesFrom = 0;
  private beatsToSweep = 0;
  private hasDeaths = false;

  constructor(private readonly options: MembershipOptions) {
    this.isWorker = options.isWorker;
  }

  /** Whether it is the oldest live worker, which does what only one may do. */
  get leads(): boolean {
    const { instance } = this.options;
    return (
      this.isWorker && !this.peers.some(({ id, isWorker, hasExpired }) => isWorker && !hasExpired && id < instance)
    );
  }

  /** Must come before it owns anything. */
  async join(): Promise<void> {
    const { store, keyCheck, takeoverMs, hub } = this.options;
    await this.beat();
    if (
      this.peers.some((peer) => !peer.hasExpired && !canShareSecrets(peer.keyCheck.split(","), keyCheck.split(",")))
    ) {
      await store.deleteOwn();
      const message =
        "Another instance on this database has a different secret key, so one could not read the other's secrets.";
      throw new StepgraphError(
        "CONFLICT",
        `${message} Give them all the same STEPGRAPH_SECRET_KEY, or each the other's as STEPGRAPH_SPARE_SECRET_KEY.`,
      );
    }
    this.judgesFrom = performance.now() + takeoverMs / 3;
    hub.watch(INSTANCES, this.bell.ring);
    this.beating = this.keepBeating();
  }

  /** Lets another lead, while this one finishes its work. */
  stepDown(): void {
    this.isWorker = false;
    this.bell.ring();
  }

  async leave(): Promise<void> {
    this.isClosed = true;
    this.bell.ring();
    await this.beating;
    await this.options.store.deleteOwn();
  }

  private async keepBeating(): Promise<void> {
    const { takeoverMs, onSilence, log } = this.options;
    const pause = (): Promise<void> => this.bell.sleep(this.isInTouch ? takeoverMs / BEATS : RETRY_MS);
    let triedAt = 0;
    for (await pause(); !this.isClosed; await pause()) {
      if (this.isInTouch) triedAt = performance.now();
      try {
        await this.beat();
        onSilence(false);
        if (performance.now() >= this.judgesFrom) void this.judge();
      } catch (error) {
        if (this.isInTouch) log.warn(describeFault(error), "The heartbeat could not be stored.");
        this.isInTouch = false;
        onSilence(performance.now() - triedAt > SILENCE_MS);
      }
    }
  }

  private async beat(): Promise<void> {
    const { store, keyCheck, takeoverMs, hub, onPeers } = this.options;
    const peers = await store.beat({ isWorker: this.isWorker, keyCheck, lastsMs: takeoverMs });
    const at = performance.now();
    const wasAway = !this.isInTouch || at - this.beatAt > takeoverMs / 2;
    // After an outage all heartbeats are overdue, so the others get time to store theirs.
    if (wasAway) this.judgesFrom = at + (takeoverMs * 2) / 3;
    this.beatAt = at;
    this.isInTouch = true;
    if (!wasAway && JSON.stringify(peers) === JSON.stringify(this.peers)) return;
    this.peers = peers;
    onPeers(peers);
    // One that is new has missed what was not sent to it, and one that is gone may have left news unsent.
    hub.announce(EVERYTHING);
  }

  /** Apart from the heartbeat, which must not wait for it. */
  private async judge(): Promise<void> {
    const { store, takeOver, log } = this.options;
    try {
      const dead = this.peers.some(({ hasExpired }) => hasExpired) ? await store.deleteExpired() : [];
      if (dead.length > 0)
        log.warn({ instances: dead }, "Instances have stopped answering; their runs go on elsewhere.");
      this.hasDeaths ||= dead.length > 0;
      if (!this.hasDeaths && this.beatsToSweep-- > 0) return;
      this.beatsToSweep = BEATS_PER_SWEEP;
      await takeOver(this.hasDeaths);
      this.hasDeaths = false;
    } catch (error) {
      if (!this.isClosed) log.warn(describeFault(error), "The runs of dead instances could not be taken over yet.");
    }
  }
}
