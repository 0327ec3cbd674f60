import { leadOf } from "../../engine/lead.js";
import type { Finished } from "../../engine/records.js";
import type { Scope, Task } from "../../engine/scope.js";
import type { ExecutionState } from "../../engine/state.js";
import type { PlanNode } from "../../graph/plan.js";
import { isObject } from "../../values/json.js";
import { now } from "../clock.js";
import type { JournalWriter } from "../commit/journal-writer.js";

/** A task whose text is being written. */
interface Voice {
  /** What has come since the last commit began. */
  pending: string;
  /** Set if that replaces the text so far. */
  attempt: number | undefined;
  /** The replies that have said all of its text so far. */
  followers: Set<PlanNode>;
}

/** A part speaks as the node that it was made for, if that node's text is the part's. */
function speakerOf(task: Task): Task {
  let speaker = task;
  if (task.node.part?.speaksForOwner) {
    while (speaker.node !== task.node.part.owner) speaker = speaker.scope.round?.loop.task as Task;
  }
  return speaker;
}

/**
 * Turns streamed text into deltas, one for each commit, and passes it on to replies. Once a node has succeeded, the
 * deltas of its highest attempt are its `text`. A reply that did not succeed has withdrawn what it said.
 */
export class Streams {
  private readonly voices = new Map<Task, Voice>();
  /** Those that have more text, or may have a new follower. */
  private readonly due = new Set<Task>();

  constructor(
    private readonly state: ExecutionState,
    private readonly journal: JournalWriter,
  ) {}

  /** `isFirst` tells that the piece begins the text anew. */
  add(task: Task, text: string, isFirst: boolean): void {
    const speaker = speakerOf(task);
    const voice = this.voices.get(speaker);
    if (voice && !isFirst) voice.pending += text;
    else {
      if (voice) this.flushVoice(speaker, voice);
      const attempt = Math.max((speaker.scope.streamed?.[speaker.node.slot]?.attempt ?? 0) + 1, speaker.attempts);
      this.voices.set(speaker, { pending: text, attempt, followers: new Set() });
    }
    this.flushSoon(speaker);
  }

  /** Call it before any record that ends an attempt, so that no delta follows that. */
  readonly flush = (): void => {
    for (const task of this.due) {
      const voice = this.voices.get(task);
      if (voice) this.flushVoice(task, voice);
    }
    this.due.clear();
  };

  /** Its attempt has failed, so no reply is to take up its text. */
  fallSilent(task: Task): void {
    this.voices.delete(speakerOf(task));
  }

  /** Call it just before the record is written. */
  conclude(task: Task, { status, output }: Finished): void {
    const { scope, node } = task;
    this.voices.delete(task);
    const text = status === "SUCCEEDED" && isObject(output) ? output.text : undefined;
    if (node.type.isReply) this.say(scope, node, typeof text === "string" ? text : "");
    else if (typeof text === "string" && scope.streamed?.[node.slot]) this.say(scope, node, text);
    if (this.voices.size === 0) return;
    // It may have been the last but one that a reply waited for.
    for (const { target } of node.outgoing) {
      for (const { source } of target.type.isReply ? target.incoming : []) {
        const other = scope.tasks[source.slot];
        if (other && this.voices.has(other)) this.flushSoon(other);
      }
    }
  }

  private flushSoon(task: Task): void {
    if (this.due.size === 0) this.journal.beforeCommit(this.flush);
    this.due.add(task);
  }

  private flushVoice(task: Task, voice: Voice): void {
    const { scope, node } = task;
    const { pending, followers } = voice;
    // Whole milliseconds take less room, and clients see no more.
    const at = Math.floor(now());
    if (pending !== "") {
      this.append(scope, node, pending, at, voice.attempt);
      if (!scope.halted) for (const reply of followers) this.append(scope, reply, pending, at);
      voice.pending = "";
      voice.attempt = undefined;
    }
    for (const { edgeType, target } of node.outgoing) {
      if (edgeType !== "stream" || !target.type.isReply || followers.has(target)) continue;
      const lead = leadOf(this.state, task, target, at);
      if (lead === undefined) continue;
      this.say(scope, target, lead + (scope.streamed?.[node.slot]?.text ?? ""), at);
      followers.add(target);
    }
  }

  /** Makes this the node's whole text: by adding to what it has said, or else by replacing that. */
  private say(scope: Scope, node: PlanNode, text: string, at = Math.floor(now())): void {
    const { attempt, text: said } = scope.streamed?.[node.slot] ?? { attempt: 1, text: "" };
    if (!text.startsWith(said)) this.append(scope, node, text, at, attempt + 1);
    else if (text.length > said.length) this.append(scope, node, text.slice(said.length), at);
  }

  private append(scope: Scope, node: PlanNode, text: string, at: number, newAttempt?: number): void {
    const attempt = newAttempt ?? scope.streamed?.[node.slot]?.attempt ?? 1;
    this.journal.write({ kind: "delta", at, of: { node: node.index, iteration: scope.iteration }, attempt, text });
  }
}
