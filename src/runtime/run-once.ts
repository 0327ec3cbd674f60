import { randomUUID } from "node:crypto";
import type { Ended } from "../engine/records.js";
import { ExecutionState } from "../engine/state.js";
import type { SecretValues } from "../engine/task-view.js";
import { checkInput } from "../graph/check-input.js";
import type { Plan } from "../graph/plan.js";
import type { Json } from "../values/json.js";
import { now } from "./clock.js";
import type { Committer } from "./commit/journal-writer.js";
import { type ExecutionEvent, eventsOf } from "./history/events.js";
import { type NodeServices, openRunner } from "./run/open-runner.js";

export interface RunOnceOptions extends NodeServices {
  plan: Plan;
  input: Json;
  secrets: SecretValues;
  onEvent(event: ExecutionEvent): void;
  /** Stops the run. */
  signal?: AbortSignal;
}

/** Takes every record and keeps none. */
const FORGETFUL: Committer = {
  request(writer): void {
    setImmediate(() => {
      writer.drain();
      writer.committed();
    });
  },
};

/** Runs a plan with the same scheduler as the server, but in memory alone. Throws at once if the input is wrong. */
export function runOnce(options: RunOnceOptions): Promise<Ended> {
  const { plan, input, secrets, signal } = options;
  checkInput(plan, input, options.limits);
  const state = new ExecutionState(plan, { id: randomUUID(), workflowId: randomUUID(), version: 1, mode: "MANUAL" });
  const at = now();

  return new Promise((resolve, reject) => {
    const runner = openRunner(options, secrets, {
      state,
      committer: FORGETFUL,
      tenant: "",
      epoch: 1,
      startedAt: Math.floor(at),
      onCommitted(append) {
        for (const event of eventsOf(append, plan)) options.onEvent(event);
        if (state.ended) resolve(state.ended);
      },
      onRefused(error) {
        runner.close();
        reject(error);
      },
    });
    signal?.addEventListener("abort", () => {
      runner.stop();
      runner.drive();
    });
    runner.write({ kind: "started", at, input, trigger: { type: "cli" } });
    if (signal?.aborted) runner.stop();
    runner.drive();
  });
}
