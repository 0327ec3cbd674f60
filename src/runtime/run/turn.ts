import { setTimeout as sleep } from "node:timers/promises";
import type { Throttled } from "../../engine/records.js";
import { addressOf, type Task } from "../../engine/scope.js";
import type { RateLimit } from "../../graph/document.js";
import type { Cancellation } from "../../graph/http-client.js";
import { now } from "../clock.js";
import { type Surroundings, untilAvailable } from "./surroundings.js";

/** A turn that is further off than this is waited for on a stored timer. */
const NEAR_TURN_MS = 1000;

/** A turn that is missed by more than this is lost, and the call asks for another. */
const TURN_SLACK_MS = 100;

/** Such a timer rings early, since going on takes a few statements: the earlier, the more a lost turn would cost. */
function leadFor({ periodMs }: RateLimit): number {
  return Math.min(Math.max(periodMs / 10, TURN_SLACK_MS), NEAR_TURN_MS - TURN_SLACK_MS);
}

function named(written: RateLimit, { identity }: Surroundings["state"], { node }: Task): Required<RateLimit> {
  const name = written.name === undefined ? `node/${identity.workflowId}/${node.id}` : `name/${written.name}`;
  return { ...written, name };
}

/** For a task that was stopped while it waited for its turn, so that the next run need not wait behind it. */
export function giveTurnBack({ services, tenant, state }: Surroundings, task: Task): void {
  const { rateLimit } = task.node.written;
  if (rateLimit === undefined || task.turn === undefined || task.turn <= now()) return;
  services.rateLimiter.giveBack(tenant, named(rateLimit, state, task), task.turn);
}

/** Resolves when a rate limit lets the task's call start, or with the record that puts it off. Rejects if cancelled. */
export async function awaitTurn(
  { services, tenant, state }: Surroundings,
  task: Task,
  written: RateLimit,
  cancellation: Cancellation,
): Promise<Throttled | undefined> {
  const limit = named(written, state, task);
  let turn = task.turn ?? 0;
  if (turn < now() - TURN_SLACK_MS) {
    turn = await untilAvailable(cancellation, () => services.rateLimiter.reserve(tenant, limit));
  }
  const at = now();
  if (turn - at > NEAR_TURN_MS) {
    return { kind: "throttled", at, ...addressOf(task), run: task.run, until: Math.floor(turn - leadFor(limit)), turn };
  }
  for (;;) {
    cancellation.throwIfAborted();
    const delay = Math.max(turn - now(), 0) || services.rateLimiter.tryToStart(tenant, limit);
    if (delay === 0) return undefined;
    await sleep(Math.min(Math.ceil(delay), NEAR_TURN_MS));
  }
}
