import { hasEnded } from "../../engine/records.js";
import type { Execution } from "../../store/executions.js";
import type { WaitStore } from "../../store/waits.js";
import type { Json } from "../../values/json.js";
import { now } from "../clock.js";
import type { History } from "../history/history.js";
import type { Executions } from "../services/executions.js";
import type { Started } from "../services/starter.js";

/** No client or proxy holds a request for longer. */
const LONGEST_RUN_MS = 300_000;

/** A run is WAITING during any sub-workflow, however quick. Its sender wants the result all the same. */
const LONGEST_CHILD_MS = 30_000;

export type WebhookAnswer =
  | { kind: "output"; executionId: string; output: Json }
  | { kind: "failed"; executionId: string; code: string }
  | { kind: "accepted"; executionId: string }
  | { kind: "event"; isFirst: boolean };

function isBusy({ status }: Execution): boolean {
  return status === "RUNNING" || status === "QUEUED";
}

/** Waits for what a webhook's sender is told of its run. */
export class WebhookAnswers {
  constructor(
    private readonly waits: WaitStore,
    private readonly executions: Executions,
    private readonly history: History,
  ) {}

  async to(started: Started, respond: "result" | "accepted"): Promise<WebhookAnswer> {
    const executionId = started.execution.id;
    if (respond === "accepted") return { kind: "accepted", executionId };
    const execution = isBusy(started.execution) ? await this.follow(started) : started.execution;
    if (!hasEnded(execution.status)) return { kind: "accepted", executionId };
    if (execution.status === "SUCCEEDED") {
      return { kind: "output", executionId, output: await this.history.output(execution) };
    }
    return { kind: "failed", executionId, code: (await this.history.error(execution))?.code ?? "execution.stopped" };
  }

  /** Until it ends or waits, the time is up, or the process stops. */
  private async follow(started: Started): Promise<Execution> {
    const { executions, waits } = this;
    const deadline = now() + LONGEST_RUN_MS;
    for (let seen = started; ; ) {
      const execution = await executions.settle(seen, Math.max(deadline - now(), 0), (each) => !isBusy(each));
      // A run that has never had a child knows that it has no question.
      if (execution.status !== "WAITING" || execution.hasQuestion === false) return execution;
      if (await waits.awaitsChild(execution)) return executions.settle({ execution, isNew: false }, LONGEST_CHILD_MS);
      // Its child may have ended just now.
      const latest = await executions.get(execution);
      if (latest.position === execution.position) return execution;
      seen = { execution: latest, isNew: false };
    }
  }
}
