import { isRefusal } from "../../errors/stepgraph-error.js";
import type { Execution } from "../../store/executions.js";
import { exceededLimit, sizeOf } from "../../values/extent.js";
import { isObject, type Json, type JsonObject } from "../../values/json.js";
import type { Limits } from "../../values/limits.js";
import type { History } from "../history/history.js";
import type { Log } from "../log.js";
import { isTest } from "../run/surroundings.js";
import type { Starter } from "./starter.js";
import type { Versions } from "./versions.js";

/** Starts a workflow's `settings.onFailure` for a production run that failed or was stopped. */
export class FailureReports {
  constructor(
    private readonly starter: Starter,
    private readonly history: History,
    private readonly versions: Versions,
    private readonly limits: Limits,
    private readonly log: Log,
  ) {}

  /** Starts it once, however often this is called. */
  async report(execution: Execution): Promise<void> {
    if (execution.mode !== "PRODUCTION" || execution.status === "SUCCEEDED") return;
    const { onFailure } = (await this.versions.planOf(execution)).document.settings;
    if (onFailure === undefined) return;
    const { tenant, id, parent } = execution;
    const trigger = await this.history.trigger(execution);
    const origin = parent ? await this.history.trigger({ tenant, id: parent.ancestors[0] as string }) : trigger;
    // The failure of a report, or of its children, is not reported: workflows that name each other would never stop.
    if (isTest(trigger) || (isObject(origin) && origin.type === "failure")) return;

    try {
      await this.starter.start({
        tenant,
        workflowId: onFailure,
        mode: "PRODUCTION",
        input: await this.describe(execution),
        trigger: { type: "failure", executionId: id },
        labels: execution.labels,
        idempotencyKey: `failure of ${id}`,
      });
    } catch (error) {
      if (!isRefusal(error)) throw error;
      this.log.error(
        { executionId: id, onFailure, code: error.code },
        "The workflow in settings.onFailure was refused.",
      );
    }
  }

  private async describe(execution: Execution): Promise<Json> {
    const { history } = this;
    const [input, failure, given] = await Promise.all([
      history.input(execution),
      history.error(execution),
      history.outputs(execution),
    ]);
    const error = failure && {
      code: failure.code,
      message: failure.message,
      nodeId: failure.nodeId,
      iteration: [...(failure.iteration ?? [])],
    };
    const { id: executionId, workflowId, status } = execution;

    // Together the values may pass the limit that each kept alone. The largest are then left out, and named.
    const omitted: string[] = [];
    let room = this.limits.maxValueBytes * 0.9;
    const fits = (value: Json): boolean => {
      if (exceededLimit([[value]], { ...this.limits, maxValueBytes: room })) return false;
      room -= sizeOf(value);
      return true;
    };
    const keptInput = fits(input) ? input : null;
    for (const [nodeId, output] of given.toSorted((a, b) => sizeOf(a[1]) - sizeOf(b[1])))
      if (!fits(output)) omitted.push(nodeId);
    const left = new Set(omitted);
    const outputs: JsonObject = Object.fromEntries(given.filter(([nodeId]) => !left.has(nodeId)));
    return { executionId, workflowId, status, input: keptInput, error, outputs, omitted };
  }
}
