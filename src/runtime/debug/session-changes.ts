import { STEPPED_BACK } from "../../engine/stepping.js";
import type { Ref } from "../../store/ids.js";
import type { History } from "../history/history.js";
import { Watch } from "../history/watch.js";
import type { Hub } from "../hub.js";
import type { DebugSession, DebugSessions } from "./sessions.js";

/** All of a session that a subscriber is told of. While it runs, its events tell the rest. */
function outlineOf({ execution: { id, status, position }, breakpoints }: DebugSession): string {
  return JSON.stringify([id, status, status === "RUNNING" || position, breakpoints]);
}

/** Tells of a debug session's changes. A slow subscriber gets the latest, and misses only what that outdates. */
export class SessionChanges {
  constructor(
    private readonly hub: Hub,
    private readonly sessions: DebugSessions,
    private readonly history: History,
  ) {}

  /** The session as it is, and then after each change, until it is stopped. One that has ended may still step back. */
  async follow(ref: Ref, signal?: AbortSignal): Promise<AsyncIterableIterator<DebugSession>> {
    await this.sessions.get(ref);
    const watch = new Watch(this.hub, ref.id, signal);
    return watch.iterate(this.read(ref, watch));
  }

  private async *read(ref: Ref, watch: Watch): AsyncGenerator<DebugSession> {
    let told: DebugSession | undefined;
    let watched: { id: string; unwatch: () => void } | undefined;
    try {
      do {
        let session = await this.sessions.get(ref);
        while (session.execution.id !== watched?.id) {
          watched?.unwatch();
          const { id } = session.execution;
          const unwatch = this.hub.watch(id, (append) => {
            if (append?.execution.status !== "RUNNING" || told?.execution.status !== "RUNNING") this.hub.nudge(ref.id);
          });
          watched = { id, unwatch };
          // Read again, now that no commit can pass unseen.
          session = await this.sessions.get(ref);
        }
        const isStopped = session.execution.status === "STOPPED";
        if (isStopped && (await this.history.error(session.execution))?.code === STEPPED_BACK) continue;
        if (told === undefined || outlineOf(told) !== outlineOf(session)) {
          told = session;
          yield session;
        }
        if (isStopped) return;
      } while (await watch.changed());
    } finally {
      watched?.unwatch();
    }
  }
}
