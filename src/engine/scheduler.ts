import type { Limits } from "../values/limits.js";
import { finishedRecord } from "./conclusion.js";
import { findCauseToPause, pausedRecord } from "./gate.js";
import type { Aborted, Ended, ExecutionFailure, JournalRecord } from "./records.js";
import { wokenRecord } from "./resume.js";
import { RoundKeeper, resultOf } from "./rounds.js";
import type { Task } from "./scope.js";
import type { ExecutionState } from "./state.js";
import { STEPPED_BACK } from "./stepping.js";

const STOP_REASONS: Record<NonNullable<Aborted["reason"]>, ExecutionFailure> = {
  expired: { code: "debug.expired", message: "The debug session was left alone for too long.", nodeId: null },
  steppedBack: {
    code: STEPPED_BACK,
    message: "The debug session stepped back, and goes on in another execution.",
    nodeId: null,
  },
};

function endedRecord(state: ExecutionState, at: number): Ended {
  const { aborted, root, directions } = state;
  const error = root.failure ?? (aborted?.error && { ...aborted.error, nodeId: null });
  if (aborted && !aborted.error) {
    return {
      kind: "ended",
      at,
      status: "STOPPED",
      output: null,
      error: aborted.reason ? STOP_REASONS[aborted.reason] : error,
    };
  }
  if (error) return { kind: "ended", at, status: "FAILED", output: null, error };
  const output = directions.destination === undefined ? resultOf(root) : (state.reached?.output ?? null);
  return { kind: "ended", at, status: "SUCCEEDED", output, error };
}

/** When a debug session counts as forgotten. */
function expiryOf({ session, directions: { idleMs }, aborted }: ExecutionState): number {
  return session === undefined || idleMs === undefined || aborted ? Infinity : session.touchedAt + idleMs;
}

/** When the workflow's own timeout falls due, should it keep running. */
function deadlineOf(state: ExecutionState): number {
  const { timeoutMs } = state.plan.document.settings;
  if (timeoutMs === undefined || state.aborted || !state.last || !state.agenda.isBusy) return Infinity;
  return state.last.at + timeoutMs - state.runningMs;
}

/** When there will be work without anything else happening; Infinity for never. */
export function nextDueTime(state: ExecutionState): number {
  return Math.min(state.agenda.nextToWake()?.wakeAt ?? Infinity, deadlineOf(state), expiryOf(state));
}

/**
 * What happens next: a task to attempt, a record to apply, or nothing until an attempt ends, a timer falls due or a
 * command comes. Running, stepping and recovering all ask this one function.
 */
export function nextWork(state: ExecutionState, limits: Limits, now: number): Task | JournalRecord | undefined {
  if (state.ended || state.isQueued) return undefined;
  const { agenda, session } = state;

  const stopping = agenda.stopping.first();
  if (stopping) return finishedRecord(stopping, "STOPPED", now);
  if (now >= deadlineOf(state)) {
    const message = `The run took longer than its settings.timeoutMs of ${state.plan.document.settings.timeoutMs} ms.`;
    return { kind: "aborted", at: now, error: { code: "execution.timeout", message } };
  }

  if (session) {
    if (now >= expiryOf(state)) return { kind: "aborted", at: now, error: undefined, reason: "expired" };
    const cause = findCauseToPause(state, session, now);
    if (cause) return { kind: "caught", at: now, cause };
  }

  const sleeper = agenda.nextToWake();
  if (sleeper && (sleeper.wakeAt as number) <= now) return wokenRecord(state, sleeper, limits, now);
  const ready = agenda.ready.first();
  if (ready) return ready;
  const skipping = agenda.skipping.first();
  if (skipping) return finishedRecord(skipping, "SKIPPED", now);
  const settled = agenda.settled.first();
  if (settled?.round) return new RoundKeeper(state, settled.round.loop.task, limits, now).endRound(settled);
  const closing = agenda.closing.first();
  if (closing) return new RoundKeeper(state, closing, limits, now).close();

  if (state.root.remaining === 0) return endedRecord(state, now);
  if (session && agenda.running === 0 && state.last?.kind !== "paused") return pausedRecord(state, session, now);
  return undefined;
}
