import type { Failure, Job, Outcome, Print, Report } from "./protocol.js";

/** A thread or a process. It never keeps this process alive. */
export interface Channel {
  send(job: Job): void;
  kill(): void;
}

export interface ChannelListener {
  onReport(report: Report): void;
  onEnd(failure: Failure): void;
}

export type OpenChannel = (listener: ChannelListener) => Channel;

/** Runs one job at a time. Built-in functions can't be interrupted, so the only way to stop a job is `destroy`. */
export class Sandbox {
  /** Rejects if it ends before it has booted. */
  readonly ready: Promise<void>;
  isAlive = true;
  private readonly channel: Channel;
  private booted: (() => void) | undefined;
  private failedToBoot: ((error: Error) => void) | undefined;
  private call: { print: Print; finish(outcome: Outcome): void } | undefined;

  constructor(open: OpenChannel) {
    this.ready = new Promise((resolve, reject) => {
      this.booted = resolve;
      this.failedToBoot = reject;
    });
    this.channel = open({ onReport: (report) => this.hear(report), onEnd: (failure) => this.destroy(failure) });
  }

  run(job: Job, print: Print): Promise<Outcome> {
    if (!this.isAlive) return Promise.resolve({ failure: { kind: "crashed" } });
    return new Promise((finish) => {
      this.call = { print, finish };
      this.channel.send(job);
    });
  }

  destroy(failure: Failure = { kind: "crashed" }): void {
    if (!this.isAlive) return;
    this.isAlive = false;
    this.channel.kill();
    this.failedToBoot?.(new Error(failure.message ?? "It ended without a reason."));
    this.call?.finish({ failure });
    this.call = undefined;
  }

  private hear(report: Report): void {
    if ("ready" in report) {
      this.booted?.();
    } else if ("print" in report) {
      this.call?.print(String(report.print));
    } else {
      this.call?.finish(report);
      this.call = undefined;
      if (report.isSpent) this.destroy();
    }
  }
}
