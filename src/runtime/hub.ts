import type { Execution } from "../store/executions.js";
import type { Append } from "../store/journal/append.js";

/** Of another instance's commits, only that they happened is known: the events after `from.seq`, up to the snapshot. */
export interface RemoteCommit {
  execution: Execution;
  from: { seq: number };
}

/** Those of several instances may come out of order, or overlap. */
export type Commit = Append | RemoteCommit;

export function isLocal(commit: Commit): commit is Append {
  return "records" in commit;
}

/** Gets each commit of what it watches; undefined when something may have changed that it must read for itself. */
export type Listener = (commit: Commit | undefined) => void;

/** Watch this in place of an id for every commit of this instance that has a reply, or begins or ends a wait. */
export const TALK = "talk";
/** Announced when a workflow is published or unpublished, and when the instances change. */
export const TRIGGERS = "triggers";
/** Announced when a chat may not have been asked a question. */
export const UNASKED = "unasked";
/** Announced when executions have come to need a worker without a job that says so. */
export const WORK = "work";
/** Announced by an instance that joins or leaves. */
export const INSTANCES = "instances";
/** Stands for every id. */
export const EVERYTHING = "*";

/** Watch this for the commits of all of a tenant's executions. */
export function tenantTopic(tenant: string): string {
  return `tenant ${tenant}`;
}

/** Carries news to the other instances. */
export interface Relay {
  commit(append: Append): void;
  nudge(id: string): void;
}

/** Tells those who watch an execution or a workflow of its commits. It keeps nothing for them. */
export class Hub {
  isClosed = false;
  relay: Relay | undefined;
  /** Sees each commit of this instance. It must not throw. */
  observer: { see(append: Append): void } | undefined;
  private readonly listeners = new Map<string, Set<Listener>>();

  /** `id` is an execution's or a workflow's. Gives the function that ends the watch. */
  watch(id: string, listener: Listener): () => void {
    const group = this.listeners.get(id) ?? new Set();
    this.listeners.set(id, group.add(listener));
    return () => {
      if (group.delete(listener) && group.size === 0) this.listeners.delete(id);
    };
  }

  isWatched(id: string): boolean {
    return this.listeners.has(id);
  }

  publish(commit: Commit): void {
    const { execution } = commit;
    this.tell(execution.id, commit);
    this.tell(execution.workflowId, commit);
    this.tell(tenantTopic(execution.tenant), commit);
    if (!isLocal(commit)) return;
    this.relay?.commit(commit);
    this.observer?.see(commit);
    if (commit.waits || commit.hasReply) this.tell(TALK, commit);
    if (commit.waits === undefined) return;
    // A child's question shows on the executions above it.
    for (const id of execution.parent?.ancestors ?? []) this.announce(id);
  }

  /** Wakes those in this process who watch that id. */
  nudge(id: string): void {
    for (const each of id === EVERYTHING ? [...this.listeners.keys()] : [id]) this.tell(each, undefined);
  }

  /** The same on every instance. */
  announce(id: string): void {
    this.relay?.nudge(id);
    this.nudge(id);
  }

  /** Wakes every listener one last time. */
  close(): void {
    this.isClosed = true;
    this.nudge(EVERYTHING);
  }

  private tell(id: string, commit: Commit | undefined): void {
    const group = this.listeners.get(id);
    if (group) for (const listener of group) listener(commit);
  }
}
