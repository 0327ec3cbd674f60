import { setTimeout as sleep } from "node:timers/promises";
import { StepgraphError } from "../../errors/stepgraph-error.js";
import { codeOf, isTransient } from "../../store/drivers/errors.js";
import { type EncodedAppend, encodeAppend } from "../../store/journal/append.js";
import type { CommitStatement } from "../../store/journal/commit.js";
import type { Log } from "../log.js";
import type { Committer, JournalWriter } from "./journal-writer.js";

/** A batch takes no more executions once it holds this many characters. */
const BATCH_SIZE = 4 * 1024 * 1024;

const FIRST_RETRY_MS = 20;
const MAX_RETRY_MS = 1000;
/** Callers are told UNAVAILABLE from this try on, so that a connection that merely dropped goes unnoticed. */
const TRIES_BEFORE_UNAVAILABLE = 5;

/** The append was not taken: the execution has a newer owner or, for a first append, its workflow has changed. */
export class Fenced extends Error {
  override readonly name = "Fenced";

  /** `isUncertain` tells that an earlier try, whose reply was lost, may have been taken. */
  constructor(readonly isUncertain = false) {
    super();
  }
}

export function shuttingDown(cause?: unknown): StepgraphError {
  return new StepgraphError("UNAVAILABLE", "The server is shutting down.", { cause });
}

interface Share {
  writer: JournalWriter;
  encoded: EncodedAppend;
}

/** Commits the records of all executions together: at once when idle, and else whatever gathered meanwhile. */
export class GroupCommit implements Committer {
  /** Set while commits fail, and while heartbeats do. */
  private failure: StepgraphError | undefined;
  private silence: StepgraphError | undefined;
  private inFlight: Share[] = [];
  private dirty: JournalWriter[] = [];
  private isFlushing = false;
  private isClosed = false;

  constructor(
    private readonly statement: CommitStatement,
    private readonly log: Log,
  ) {}

  /** Set while the database does not answer. */
  get outage(): StepgraphError | undefined {
    return this.failure ?? this.silence;
  }

  /** A commit to a server that has vanished takes a minute to fail, so the heartbeat's word is taken for it. */
  noteSilence(isSilent: boolean): void {
    this.silence = isSilent ? this.stall() : undefined;
  }

  request(writer: JournalWriter): void {
    this.dirty.push(writer);
    if (this.isFlushing) return;
    this.isFlushing = true;
    // After this turn of the event loop, so that all the requests and replies which it read share the commit.
    setImmediate(this.flush);
  }

  /** Gives up on a database that does not answer. */
  close(): void {
    this.isClosed = true;
  }

  private readonly flush = async (): Promise<void> => {
    while (this.dirty.length > 0) await this.commit(this.takeBatch());
    this.inFlight = [];
    this.isFlushing = false;
  };

  private takeBatch(): Share[] {
    const batch: Share[] = [];
    let size = 0;
    const waiting = this.dirty;
    this.dirty = [];
    for (const writer of waiting) {
      if (size >= BATCH_SIZE) this.dirty.push(writer);
      if (size >= BATCH_SIZE || writer.isRefused) continue;
      try {
        const encoded = encodeAppend(writer.drain(), writer.packer);
        batch.push({ writer, encoded });
        size += encoded.size;
      } catch (error) {
        writer.refused(error);
      }
    }
    return batch;
  }

  private async commit(batch: Share[]): Promise<void> {
    if (batch.length === 0) return;
    let accepted: Set<string> | undefined;
    let tries = 0;
    this.inFlight = batch;
    while (accepted === undefined) {
      tries++;
      try {
        accepted = await this.statement.send(batch.map((share) => share.encoded));
      } catch (error) {
        if (!isTransient(error) || this.isClosed) return this.isolate(batch, error);
        if (tries >= TRIES_BEFORE_UNAVAILABLE) this.reportOutage(error);
        await sleep(Math.min(FIRST_RETRY_MS * 2 ** (tries - 1), MAX_RETRY_MS));
      }
    }
    if (this.failure) this.log.info({}, "The database answers again.");
    this.failure = undefined;
    for (const { writer, encoded } of batch) {
      if (accepted.has(encoded.append.execution.id)) writer.committed();
      else writer.refused(new Fenced(tries > 1));
    }
  }

  /** Halves the batch until the append that the database refuses is alone, so that it fails no other. */
  private async isolate(batch: Share[], error: unknown): Promise<void> {
    if (batch.length === 1 || this.isClosed) {
      this.failure = undefined;
      const refusal = this.isClosed ? shuttingDown(error) : error;
      for (const { writer } of batch) writer.refused(refusal);
      return;
    }
    const middle = batch.length >> 1;
    await this.commit(batch.slice(0, middle));
    await this.commit(batch.slice(middle));
  }

  private reportOutage(error: unknown): void {
    if (!this.failure) this.log.error({ code: codeOf(error) }, "The database does not answer; commits wait for it.");
    this.failure = this.stall();
  }

  private stall(): StepgraphError {
    const outage = new StepgraphError(
      "UNAVAILABLE",
      "The database does not answer. What was asked may still happen once it does: repeat a start under an idempotencyKey.",
    );
    for (const writer of [...this.inFlight.map((share) => share.writer), ...this.dirty]) writer.stalled(outage);
    return outage;
  }
}
