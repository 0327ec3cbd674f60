import { expect, test } from "vitest";
import { Conclusion } from "../../src/engine/conclusion.js";
import type { ExecutionMode, JournalRecord } from "../../src/engine/records.js";
import { nextDueTime, nextWork } from "../../src/engine/scheduler.js";
import { addressOf, Task } from "../../src/engine/scope.js";
import { ExecutionState } from "../../src/engine/state.js";
import { NodeError } from "../../src/errors/node-error.js";
import { DEFAULT_LIMITS } from "../../src/values/limits.js";
import { chain, planOf, set } from "../support/graph.js";

const RESULT = { output: null, ports: undefined, assigned: undefined };

/** An execution with a timeout of 100 ms, started at time 0, whose clock the test turns by hand. */
function execution(mode: ExecutionMode = "PRODUCTION", startOptions = {}) {
  const plan = planOf({
    ...chain({ start: { type: "start", ...startOptions }, a: set(1) }),
    settings: { timeoutMs: 100 },
  });
  const state = new ExecutionState(plan, { id: "e", workflowId: "w", version: 1, mode });
  state.apply({ kind: "started", at: 0, input: null, trigger: null });
  return {
    state,
    /** Applies the scheduler's own records, and begins the first task that it offers. */
    begin(at: number): Task {
      let work = nextWork(state, DEFAULT_LIMITS, at);
      for (; work && !(work instanceof Task); work = nextWork(state, DEFAULT_LIMITS, at)) state.apply(work);
      const place = work && { at, ...addressOf(work) };
      if (work && place)
        state.apply(
          work.run ? { kind: "attempted", ...place, run: work.run } : { kind: "began", ...place, input: null },
        );
      return work as Task;
    },
    conclude: (task: Task, at: number) => new Conclusion(state, task, DEFAULT_LIMITS, at, undefined),
  };
}

test("a run that outlasts its timeout fails with execution.timeout", () => {
  const { state, begin } = execution();
  begin(0);
  expect([nextDueTime(state), nextWork(state, DEFAULT_LIMITS, 99)]).toEqual([100, undefined]);
  begin(100);
  expect(state.ended).toMatchObject({ status: "FAILED", error: { code: "execution.timeout", nodeId: null } });
});

test("time spent waiting for a timer is not running time", () => {
  const { state, begin } = execution();
  const task = begin(0);
  state.apply({ kind: "slept", at: 30, ...addressOf(task), run: task.run, until: 5000, logs: undefined, ...RESULT });
  expect(nextDueTime(state)).toBe(5000);
  begin(5000);
  expect(nextDueTime(state)).toBe(5070);
});

test("time spent paused in a debug session is not running time", () => {
  const { state, begin } = execution("DEBUG");
  begin(0);
  expect([state.status, nextDueTime(state)]).toEqual(["PAUSED", Infinity]);
  state.apply({ kind: "stepped", at: 9000, only: undefined });
  expect(nextDueTime(state)).toBe(9100);
});

test("time during which no process was there is not running time", () => {
  const { state, begin, conclude } = execution();
  state.apply(conclude(begin(0), 40).ofResult(RESULT));
  begin(40);
  state.apply({ kind: "recovered", at: 9000 });
  expect(nextDueTime(state)).toBe(9060);
});

test("the delay between attempts grows by `backoff`, and is never less than Retry-After", () => {
  const { state, begin, conclude } = execution("PRODUCTION", { retry: { attempts: 5, delayMs: 1000, backoff: 3 } });
  const outcomes: JournalRecord[] = [];
  let at = 0;
  for (const retryAfterMs of [undefined, undefined, 60_000, 1, undefined]) {
    const outcome = conclude(begin(at), at).ofFailure(new NodeError("x", "x", { retryable: true, retryAfterMs }));
    state.apply(outcome);
    outcomes.push(outcome);
    at = nextDueTime(state);
  }
  const delays = outcomes.map((outcome) => (outcome.kind === "backedOff" ? outcome.until - outcome.at : outcome.kind));
  expect(delays).toEqual([1000, 3000, 60_000, 27_000, "finished"]);
});
