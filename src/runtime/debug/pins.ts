import { type FixedOutput, misfitOf } from "../../engine/directions.js";
import type { Iteration } from "../../engine/records.js";
import { notFound, StepgraphError } from "../../errors/stepgraph-error.js";
import { quote } from "../../graph/diagnostic.js";
import { nodeNamed } from "../../graph/node-named.js";
import { OUTPUT_PORT, type Plan } from "../../graph/plan.js";
import type { Ref } from "../../store/ids.js";
import type { Pin } from "../../store/pins.js";
import type { Store } from "../../store/store.js";
import { exceededLimit, sizeOf } from "../../values/extent.js";
import type { Json } from "../../values/json.js";
import { describeLimit, type Limits } from "../../values/limits.js";
import type { History } from "../history/history.js";
import type { Versions } from "../services/versions.js";
import type { Workflow, Workflows } from "../services/workflows.js";
import { assertSameWorkflow } from "./pasts.js";

export interface PinRequest {
  nodeId: string;
  output?: Json;
  /** For a branching node, the port that it takes. */
  port?: string;
  /** Takes the output and the ports from the node's run in this execution. */
  fromExecutionId?: string;
  /** In that round; by default the first in which it gave an output. */
  iteration?: Iteration;
}

interface PinsOptions {
  store: Store;
  workflows: Workflows;
  versions: Versions;
  history: History;
  limits: Limits;
}

/** Fixed outputs that stand in for nodes in manual runs and debug sessions. */
export class Pins {
  constructor(private readonly options: PinsOptions) {}

  of(workflow: Ref): Promise<Pin[]> {
    return this.options.store.pins.list(workflow);
  }

  /** Those of the nodes that this version has, by their indexes. */
  async forPlan(workflow: Ref, plan: Plan): Promise<Record<number, FixedOutput>> {
    const fixed: Record<number, FixedOutput> = {};
    for (const { nodeId, output, ports } of await this.of(workflow)) {
      const node = plan.nodesById.get(nodeId);
      if (node === undefined) continue;
      const misfit = misfitOf(node, { output, ports });
      if (misfit)
        throw new StepgraphError("CONFLICT", `The pin of ${quote(nodeId)} ${misfit} Pin it again, or unpin it.`);
      fixed[node.index] = ports ? { output, ports } : { output };
    }
    return fixed;
  }

  async pin(ref: Ref, request: PinRequest): Promise<Workflow> {
    const { nodeId } = request;
    const [workflow, plan] = await this.latest(ref);
    const node = nodeNamed(plan, nodeId, "to pin");
    const fixed = await this.fixedOutputOf(workflow, request);
    const misfit = misfitOf(node, fixed);
    if (misfit) throw new StepgraphError("BAD_USER_INPUT", `The pin of ${quote(nodeId)} ${misfit}`);
    await this.checkSize(workflow, nodeId, fixed.output);
    await this.options.store.pins.put(workflow, { nodeId, ...fixed, pinnedAt: Date.now() });
    return workflow;
  }

  /** The pin of a node that the latest version no longer has can be removed too. */
  async unpin(ref: Ref, nodeId: string): Promise<Workflow> {
    const [workflow, plan] = await this.latest(ref);
    if (!(await this.options.store.pins.delete(workflow, nodeId))) nodeNamed(plan, nodeId, "to unpin");
    return workflow;
  }

  private async latest(ref: Ref): Promise<[Workflow, Plan]> {
    const workflow = await this.options.workflows.get(ref);
    const version = { tenant: ref.tenant, workflowId: ref.id, number: workflow.latestVersion };
    return [workflow, (await this.options.versions.get(version)).plan];
  }

  private async checkSize(workflow: Ref, nodeId: string, output: Json): Promise<void> {
    const { limits, store } = this.options;
    const refuse = (problem: string): StepgraphError =>
      new StepgraphError("LIMIT_EXCEEDED", `The pin of ${quote(nodeId)} ${problem}.`);
    const excess = exceededLimit(output, limits);
    if (excess !== undefined) throw refuse(excess);
    if (sizeOf(output) > limits.maxPinBytes) throw refuse(`is larger than ${describeLimit(limits, "maxPinBytes")}`);
    // A run holds them all as one value.
    if ((await store.pins.sizeWithout(workflow, nodeId)) + sizeOf(output) > limits.maxValueBytes) {
      throw refuse(`and the workflow's other pins are together larger than ${describeLimit(limits, "maxValueBytes")}`);
    }
  }

  private async fixedOutputOf(workflow: Workflow, request: PinRequest): Promise<FixedOutput> {
    const { nodeId, output, port, fromExecutionId, iteration } = request;
    if (fromExecutionId === undefined) {
      if (iteration) throw new StepgraphError("BAD_USER_INPUT", "`iteration` picks a round of `fromExecutionId`.");
      return { output: output ?? null, ports: port === undefined ? undefined : [port] };
    }
    if ((output ?? port) !== undefined) {
      throw new StepgraphError("BAD_USER_INPUT", "Give either `fromExecutionId`, or `output` and `port`.");
    }
    const { store, history } = this.options;
    const execution = await store.executions.find({ tenant: workflow.tenant, id: fromExecutionId });
    if (execution === undefined) throw notFound("execution", fromExecutionId);
    assertSameWorkflow(execution, workflow);
    for (const status of ["SUCCEEDED", "FAILED"] as const) {
      const run = (await history.nodeRuns(execution, { nodeId, iteration, status: [status], first: 1 })).edges[0]?.node;
      if (run === undefined || (status === "FAILED" && run.ports.length === 0)) continue;
      return { output: await run.output(), ports: run.ports.join() === OUTPUT_PORT ? undefined : run.ports };
    }
    const round = iteration ? ` in round [${iteration.join(", ")}]` : "";
    throw new StepgraphError("BAD_USER_INPUT", `Node ${quote(nodeId)} gave no output${round} in that execution.`);
  }
}
