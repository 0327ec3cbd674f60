import type { Limits } from "../values/limits.js";
import { finishedRecord } from "./conclusion.js";
import type { Address, Ended, JournalRecord } from "./records.js";
import { wokenRecord } from "./resume.js";
import { RoundKeeper, resultOf } from "./rounds.js";
import type { Task } from "./scope.js";
import type { ExecutionState } from "./state.js";

export function addressOf({ node, scope }: Task): Address {
  return { node: node.index, iteration: scope.iteration };
}

function endedRecord(state: ExecutionState, at: number): Ended {
  const { aborted, root } = state;
  const error = root.failure ?? (aborted?.error && { ...aborted.error, nodeId: null });
  const status = aborted && !aborted.error ? "STOPPED" : error ? "FAILED" : "SUCCEEDED";
  return { kind: "ended", at, status, output: status === "SUCCEEDED" ? resultOf(root) : null, error };
}

/** When the workflow's own timeout falls due, should it keep running. */
function deadlineOf(state: ExecutionState): number {
  const { timeoutMs } = state.plan.document.settings;
  if (timeoutMs === undefined || state.aborted || !state.last || !state.agenda.isBusy) return Infinity;
  return state.last.at + timeoutMs - state.runningMs;
}

/** When there will be work without anything else happening; Infinity for never. */
export function nextDueTime(state: ExecutionState): number {
  return Math.min(state.agenda.nextToWake()?.wakeAt ?? Infinity, deadlineOf(state));
}

/**
 * What happens next: a task to attempt, a record to apply, or nothing until an attempt ends, a timer falls due or a
 * command comes. Running, stepping and recovering all ask this one function.
 */
export function nextWork(state: ExecutionState, limits: Limits, now: number): Task | JournalRecord | undefined {
  if (state.ended || state.isQueued) return undefined;
  const { agenda } = state;

  const stopping = agenda.stopping.first();
  if (stopping) return finishedRecord(stopping, "STOPPED", now);
  if (now >= deadlineOf(state)) {
    const message = `The run took longer than its settings.timeoutMs of ${state.plan.document.settings.timeoutMs} ms.`;
    return { kind: "aborted", at: now, error: { code: "execution.timeout", message } };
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
  if (state.identity.mode === "DEBUG" && agenda.running === 0 && state.last?.kind !== "paused") {
    return { kind: "paused", at: now, next: agenda.held.all().map(addressOf) };
  }
  return undefined;
}
