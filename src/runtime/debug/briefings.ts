import type { Directions } from "../../engine/directions.js";
import type { Basis, ExecutionMode } from "../../engine/records.js";
import type { Recordings } from "../../engine/reuse/recordings.js";
import { notFound } from "../../errors/stepgraph-error.js";
import type { Plan } from "../../graph/plan.js";
import type { ExecutionStore } from "../../store/executions.js";
import type { Ref } from "../../store/ids.js";
import type { Json, JsonObject } from "../../values/json.js";
import type { Limits } from "../../values/limits.js";
import { assertSameWorkflow, type Pasts, type Recall } from "./pasts.js";
import type { Pins } from "./pins.js";
import { findWay } from "./way.js";

/** How a run differs from a plain one, as its caller says it. */
export interface Course {
  destinationNodeId?: string;
  entryNodeId?: string;
  basis?: Pick<Basis, "kind" | "id">;
}

export interface BriefingRequest extends Course {
  mode: ExecutionMode;
  input: Json | undefined;
  trigger: Json;
  conversationId?: string;
  /** Set for a child, which gets its input from its parent. */
  parent?: unknown;
}

/** All that such a run begins with. */
export interface Briefing {
  input: Json;
  trigger: Json;
  assigned: JsonObject | undefined;
  directions: Directions | undefined;
  recall: Recall | undefined;
  /** False where `start` is pinned or passed over, so that the input needn't suit it. */
  runsStart: boolean;
}

/** Works out how a manual run, a debug session or a retry begins. It refuses what can't run before anything is stored. */
export class Briefings {
  constructor(
    private readonly executions: ExecutionStore,
    private readonly pins: Pins,
    private readonly pasts: Pasts,
    private readonly limits: Limits,
  ) {}

  async make(workflow: Ref, plan: Plan, request: BriefingRequest): Promise<Briefing> {
    const { tenant } = workflow;
    const basis = request.basis && (await this.findBasis(workflow, request.basis));
    const recordings = basis && (await this.pasts.recordingsOf(tenant, basis));
    const pins = request.mode === "PRODUCTION" ? {} : await this.pins.forPlan(workflow, plan);

    // A retry goes the same way as the run that it retries.
    const route = basis?.kind === "RETRY" ? recordings?.summary : undefined;
    const { destinationNodeId = route?.destinationId, entryNodeId = route?.entryId } = request;
    const { input, trigger, assigned } = beginningOf(request, recordings);
    const hasInput = recordings !== undefined || input !== null;
    const way = await findWay(plan, { destinationNodeId, entryNodeId, pins, recordings, hasInput });
    const directions: Directions = {
      ...way.directions,
      ...(basis && { basis }),
      ...(request.mode === "DEBUG" && { idleMs: this.limits.maxDebugIdleMs }),
    };
    return {
      input,
      trigger,
      assigned: way.variables ?? assigned,
      directions: Object.keys(directions).length > 0 ? directions : undefined,
      recall: basis && (await this.pasts.recall(tenant, basis)),
      runsStart: way.runsStart,
    };
  }

  private async findBasis(workflow: Ref, { kind, id }: NonNullable<Course["basis"]>): Promise<Basis> {
    const execution = await this.executions.find({ tenant: workflow.tenant, id });
    if (execution === undefined) throw notFound("execution", id);
    assertSameWorkflow(execution, workflow);
    return { kind, id, position: execution.position };
  }
}

/** Without an input of its own, a run begins as its basis did. A turn of a conversation gets that one's variables. */
function beginningOf(
  { input = null, trigger, conversationId, parent }: BriefingRequest,
  recordings: Recordings | undefined,
): Pick<Briefing, "input" | "trigger" | "assigned"> {
  if (recordings === undefined || input !== null || parent) return { input, trigger, assigned: undefined };
  const { summary } = recordings;
  const assigned = conversationId === undefined ? summary.takenOver : undefined;
  return { input: summary.input, trigger: summary.trigger, assigned };
}
