import type { ExecutionMode } from "../../engine/records.js";
import type { Plan } from "../../graph/plan.js";
import type { Execution } from "../../store/executions.js";
import type { Ref } from "../../store/ids.js";
import type { Store } from "../../store/store.js";
import { now } from "../clock.js";
import { Coalescer } from "../coalescer.js";
import type { Dispatcher } from "../work/dispatcher.js";
import type { Versions } from "./versions.js";

/** Stands for no limit. */
const ANY_NUMBER = 2 ** 30;

/** Whether such a run counts against its workflow's `maxConcurrentRuns`. */
export function isLimited(mode: ExecutionMode, plan: Plan): boolean {
  return mode === "PRODUCTION" && plan.document.settings.maxConcurrentRuns !== undefined;
}

/** Lets QUEUED executions through their gates. Any instance may do so at any time, and as often as it likes. */
export class Admissions {
  private readonly filling = new Coalescer();

  constructor(
    private readonly store: Store,
    private readonly versions: Versions,
    private readonly dispatcher: Dispatcher,
  ) {}

  /** For the execution whose turn it is in its conversation. */
  async openTurn(execution: Execution): Promise<void> {
    const hasLimit = isLimited(execution.mode, await this.versions.planOf(execution));
    await this.store.gates.openTurn(execution, hasLimit, now());
    if (hasLimit) await this.follow(execution);
    else void this.dispatcher.wakeOne(execution);
  }

  /** After an execution's queueing or its end. */
  async follow(execution: Execution): Promise<void> {
    const { tenant, workflowId, mode, version } = execution;
    if (isLimited(mode, await this.versions.planOf(execution)))
      await this.fillSlots({ tenant, id: workflowId }, version);
  }

  /** The published version's limit holds. While there is none, that of `otherwise` does. */
  fillSlots(workflow: Ref, otherwise: number): Promise<void> {
    const { tenant, id: workflowId } = workflow;
    return this.filling.run(workflowId, async () => {
      const number = (await this.store.workflows.find(workflow))?.publishedVersion ?? otherwise;
      const { plan } = await this.versions.get({ tenant, workflowId, number });
      const limit = plan.document.settings.maxConcurrentRuns ?? ANY_NUMBER;
      if (await this.store.gates.fillSlots(workflow, limit, now())) void this.dispatcher.wake(tenant);
    });
  }
}
