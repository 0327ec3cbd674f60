import type * as Bull from "bullmq";
import type { StepgraphError } from "../../errors/stepgraph-error.js";

export const QUEUE_NAME = "work";

/** Nobody reads BullMQ's own events. */
export const QUEUE_OPTIONS = { streams: { events: { maxLen: 100 } } };

/** A job is finished as soon as it is taken, so it is active for long only if its worker died or froze just then. */
export const WORKER_OPTIONS = { lockDuration: 2000, stalledInterval: 2000, maxStalledCount: 1000, drainDelay: 1 };

export interface Turn {
  tenant: string;
}

export type TurnWorker = Pick<Bull.Worker<Turn>, "waitUntilReady" | "startStalledCheckTimer" | "getNextJob">;

export interface BullParts {
  queue: Pick<Bull.Queue<Turn>, "add">;
  openWorker(): TurnWorker;
}

/** Where BullMQ keeps its jobs. */
export interface Backend {
  readonly problem: StepgraphError | undefined;
  /** The signal cuts all the connections of these parts, without waiting for a server that may be gone. */
  open(signal: AbortSignal): Promise<BullParts>;
  close(): void;
}

interface Emitter {
  on(event: "error", listener: () => void): unknown;
}

/** Each fault also fails the call that it concerns, and is reported there. */
export function quiet<Part extends Emitter>(part: Part): Part {
  part.on("error", () => {});
  return part;
}

/** Makes a queue or a worker that is closed by the signal. */
export function tiedTo<Part extends Emitter & { close(force: boolean): Promise<void> }>(
  signal: AbortSignal,
  make: () => Part,
): Part {
  signal.throwIfAborted();
  const part = quiet(make());
  signal.addEventListener("abort", () => void part.close(true).catch(() => {}));
  return part;
}
