import { hasEnded } from "../../engine/records.js";
import type { Execution } from "../../store/executions.js";
import type { Json } from "../../values/json.js";
import type { History } from "../history/history.js";
import type { Hub } from "../hub.js";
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
    private readonly hub: Hub,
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
  private follow({ execution, isNew }: Started): Promise<Execution> {
    const { hub, executions } = this;
    if (hub.isClosed) return Promise.resolve(execution);
    return new Promise((resolve) => {
      const children = new Set<number>();
      const finish = (latest: Execution | Promise<Execution>): void => {
        clearTimeout(timer);
        unwatch();
        resolve(latest);
      };
      const see = (seen: Execution): void => {
        if (isBusy(seen)) return;
        finish(children.size === 0 ? seen : executions.settle({ execution: seen, isNew: true }, LONGEST_CHILD_MS));
      };
      const reread = (): void => void executions.get(execution).then(see, () => {});
      const unwatch = hub.watch(execution.id, (append) => {
        for (const [run, open] of append?.waits ?? []) {
          if (open?.wait.kind === "child") children.add(run);
          else children.delete(run);
        }
        if (append) see(append.execution);
        else if (hub.isClosed) finish(execution);
        else reread();
      });
      const timer = setTimeout(finish, LONGEST_RUN_MS, execution);
      if (!isNew) reread();
    });
  }
}
