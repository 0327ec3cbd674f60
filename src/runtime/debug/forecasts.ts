import type { NodeForecast } from "../../engine/forecast/tally.js";
import { ExecutionState } from "../../engine/state.js";
import type { PlanNode } from "../../graph/plan.js";
import { BUILT_IN_NODES } from "../../nodes/built-in.js";
import { newId, type Ref } from "../../store/ids.js";
import type { Store } from "../../store/store.js";
import type { JsonObject } from "../../values/json.js";
import type { Limits } from "../../values/limits.js";
import { now } from "../clock.js";
import { type Conversations, pick } from "../services/conversations.js";
import { type Executions, type StartRequest, toStart } from "../services/executions.js";
import { filesOf } from "../services/files.js";
import type { Prepared, Start, Starter } from "../services/starter.js";
import { type Budget, DryRun } from "./dry-run.js";
import type { Pasts } from "./pasts.js";
import { SealedSurroundings } from "./sealed-surroundings.js";

export const FORECAST_BUDGET: Budget = { nodeRuns: 500_000, ms: 10_000 };

export type ForecastRequest = Pick<StartRequest, "workflowId" | "input" | "destinationNodeId" | "reuseExecutionId">;

export interface Forecast {
  /** The workflow version that would run. */
  version: number;
  /** One for each node, in the order of the document. */
  nodes: NodeForecast[];
  /** False where the budget ran out before the run's end. */
  isComplete: boolean;
  /** Set where that retry was made already, so that asking for it again runs nothing. */
  existingRetryId: string | null;
}

interface Parts {
  store: Store;
  starter: Starter;
  executions: Executions;
  conversations: Conversations;
  pasts: Pasts;
  limits: Limits;
}

function isCustom({ type }: PlanNode): boolean {
  return !BUILT_IN_NODES.includes(type);
}

/** Says what a manual run or a retry would do. It refuses what the real start refuses. */
export class Forecasts {
  constructor(private readonly parts: Parts) {}

  async ofStart(tenant: string, request: ForecastRequest, budget = FORECAST_BUDGET): Promise<Forecast> {
    return this.of(toStart(tenant, { ...request, mode: "MANUAL" }), budget);
  }

  async ofRetry(ref: Ref, version?: number, budget = FORECAST_BUDGET): Promise<Forecast> {
    return this.of(await this.parts.executions.toRetry(ref, version), budget);
  }

  private async of(start: Start, budget: Budget): Promise<Forecast> {
    const { starter, pasts, store, limits } = this.parts;
    const { tenant, mode } = start;
    const { prepared, earlier } = await starter.rehearse(start);
    const { workflowId, version, plan, input, trigger, briefing } = prepared;
    const { directions, assigned, recall } = briefing ?? {};
    const recordings = directions?.basis && (await pasts.recordingsOf(tenant, directions.basis));
    const taken = (await this.conversationVariables(start, prepared)) ?? assigned;

    const state = new ExecutionState(plan, { id: newId(), workflowId, version, mode });
    const surroundings = new SealedSurroundings(state, tenant, limits, filesOf(store.files, tenant, limits));
    state.apply({ kind: "started", at: now(), input, trigger, directions, assigned: taken });
    const nodes = await new DryRun(surroundings, { recall, recordings, budget, isCustom }).run();
    return { version, nodes, isComplete: state.ended !== undefined, existingRetryId: earlier?.id ?? null };
  }

  /** As a turn would get them if it came now. */
  private async conversationVariables(start: Start, { workflowId, plan }: Prepared): Promise<JsonObject | undefined> {
    const { tenant, mode, conversationId: id } = start;
    const found = id === undefined ? undefined : await this.parts.conversations.find({ tenant, workflowId, mode, id });
    return found && pick(found.variables, plan.document.conversationVariables);
  }
}
