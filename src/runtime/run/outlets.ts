import type { JournalRecord } from "../../engine/records.js";
import type { Task } from "../../engine/scope.js";
import type { ExecutionState } from "../../engine/state.js";
import { withCall } from "../../engine/usage.js";
import type { ModelUsage } from "../../graph/models.js";
import type { Closable } from "../../graph/node-type.js";
import { now } from "../clock.js";
import type { JournalWriter } from "../commit/journal-writer.js";
import { Shared } from "./shared.js";
import { Streams } from "./streams.js";

/** Takes what an execution's attempts give off before they end. A run that needs none of it makes none of it. */
export class Outlets {
  private streams: Streams | undefined;
  private shared: Shared | undefined;

  constructor(
    private readonly state: ExecutionState,
    private readonly journal: JournalWriter,
  ) {}

  stream(task: Task, text: string, isFirst: boolean): void {
    this.openStreams().add(task, text, isFirst);
  }

  noteUsage(usage: ModelUsage): void {
    this.journal.write({ kind: "used", at: now(), totals: withCall(this.state.usage, usage) });
  }

  share<Thing extends Closable>(key: string, open: () => Promise<Thing>): Promise<Thing> {
    this.shared ??= new Shared();
    return this.shared.get(key, open);
  }

  /** Writes the deltas that belong before the record. `task` is the one whose attempt it ends, if any. */
  precede(record: JournalRecord, task: Task | undefined): void {
    this.streams?.flush();
    if (task === undefined) return;
    if (record.kind !== "finished") this.streams?.fallSilent(task);
    else if (this.streams || task.node.type.isReply || task.scope.streamed) this.openStreams().conclude(task, record);
  }

  close(): void {
    this.shared?.close();
  }

  private openStreams(): Streams {
    this.streams ??= new Streams(this.state, this.journal);
    return this.streams;
  }
}
