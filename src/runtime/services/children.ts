import { type EndStatus, hasEnded } from "../../engine/records.js";
import type { Cancellation } from "../../graph/http-client.js";
import type { Plan } from "../../graph/plan.js";
import type { ChildOutcome } from "../../graph/wait.js";
import type { Execution, ExecutionStore, Parent } from "../../store/executions.js";
import type { Ref } from "../../store/ids.js";
import type { Commander } from "../commander.js";
import type { History } from "../history/history.js";
import { childOutcome, refusalOfChild } from "../run/child.js";
import type { ChildRequest } from "../run/surroundings.js";
import type { Starter } from "./starter.js";
import type { Workflows } from "./workflows.js";

/** Ties child executions to the node runs that wait for them. */
export class Children {
  constructor(
    private readonly store: ExecutionStore,
    private readonly starter: Starter,
    private readonly commander: Commander,
    private readonly history: History,
    private readonly workflows: Workflows,
  ) {}

  async start(request: ChildRequest, cancellation: Cancellation): Promise<string> {
    const basis = request.basis && (await this.hasMoved(request, request.basis.id)) ? undefined : request.basis;
    const { execution } = await this.starter.start({ ...request, basis, mode: "PRODUCTION" }).catch(refusalOfChild);
    if (cancellation.reason !== undefined) await this.stopIfOrphaned(execution, request.parent);
    return execution.id;
  }

  planOf(tenant: string, workflowId: string): Promise<Plan> {
    return this.starter.publishedPlanOf(tenant, workflowId).catch(refusalOfChild);
  }

  /** Undefined while it has not ended. */
  async findOutcome(ref: Ref): Promise<{ payload: ChildOutcome } | undefined> {
    const child = await this.store.find(ref);
    return child && hasEnded(child.status) ? { payload: await this.outcomeOf(child) } : undefined;
  }

  /** Hands an ended child's outcome to its parent. A parent that isn't waiting yet will look for it when it is. */
  async report(child: Execution, { ancestors, run }: Parent): Promise<void> {
    const parent = { tenant: child.tenant, id: ancestors.at(-1) as string };
    await this.commander.send(parent, { kind: "deliver", run, source: child.id, payload: await this.outcomeOf(child) });
  }

  stop(child: Ref): Promise<unknown> {
    return this.commander.send(child, { kind: "stop" });
  }

  async stopAllOf(parent: Ref): Promise<void> {
    await Promise.all((await this.store.listUnfinishedChildren(parent)).map((child) => this.stop(child)));
  }

  /** Whether the key names another workflow than the earlier child ran, so that the new one can't build on that. */
  private async hasMoved({ tenant, workflowId }: ChildRequest, earlierId: string): Promise<boolean> {
    const earlier = await this.store.find({ tenant, id: earlierId });
    return earlier !== undefined && earlier.workflowId !== (await this.workflows.idOf(tenant, workflowId));
  }

  /** A parent that ends after this look stops the child itself. One that goes on elsewhere needs it. */
  private async stopIfOrphaned(child: Execution, { ancestors }: Parent): Promise<void> {
    const parent = await this.store.find({ tenant: child.tenant, id: ancestors.at(-1) as string });
    if (parent === undefined || hasEnded(parent.status)) await this.stop(child);
  }

  private async outcomeOf(child: Execution): Promise<ChildOutcome> {
    const [output, failure] = await Promise.all([this.history.output(child), this.history.error(child)]);
    return childOutcome(child.id, child.status as EndStatus, output, failure);
  }
}
