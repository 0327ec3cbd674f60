import { z } from "zod";
import type { NodeForecast } from "../engine/forecast/tally.js";
import type { Forecast } from "../runtime/debug/forecasts.js";
import { DEFAULT_TENANT } from "../runtime/tenants.js";
import type { Access } from "./access.js";
import { checked, copied, refOf } from "./arguments.js";
import type { NodeRun } from "./results.js";
import { toNodeRun } from "./to-results.js";

export type { Forecast, NodeForecast };

export interface ForecastOptions {
  /** By default that of the execution to reuse. */
  input?: unknown;
  destinationNodeId?: string;
  reuseExecutionId?: string;
}

export interface EarlierResult {
  /** In a loop, the round that ended last. */
  nodeRun: NodeRun;
  /** The execution that holds it. */
  executionId: string;
  /** Whether the node has been edited since. */
  configChanged: boolean;
}

export interface ForecastCalls {
  /** Which nodes a MANUAL run would run, and why. Nothing is stored or called. */
  start(workflowId: string, options?: ForecastOptions): Promise<Forecast>;
  /** The same for a retry, by default on the version that the execution ran. */
  retry(executionId: string, options?: { version?: number }): Promise<Forecast>;
  /** For each node that a partial run left out, the last result in the executions that it builds on. */
  earlierResults(executionId: string): AsyncIterable<EarlierResult>;
}

const startOptions = z.strictObject({
  input: z.unknown().optional(),
  destinationNodeId: z.string().optional(),
  reuseExecutionId: z.string().optional(),
});
const retryOptions = z.strictObject({ version: z.int32().optional() });

export function forecastCalls(access: Access): ForecastCalls {
  return {
    start: (workflowId, options = {}) =>
      access.call(({ forecasts }) => {
        const { input, ...course } = checked(startOptions, options);
        const request = { ...course, workflowId: refOf(workflowId).id, input: copied(input, "input") };
        return forecasts.ofStart(DEFAULT_TENANT, request);
      }),

    retry: (executionId, options = {}) =>
      access.call(({ forecasts }) => forecasts.ofRetry(refOf(executionId), checked(retryOptions, options).version)),

    earlierResults: (executionId) =>
      access.list(
        async ({ executions, earlierResults }, after) =>
          earlierResults.list(await executions.get(refOf(executionId)), { after }),
        async ({ nodeRun, execution, configChanged }) => ({
          nodeRun: await toNodeRun(nodeRun),
          executionId: execution.id,
          configChanged,
        }),
      ),
  };
}
