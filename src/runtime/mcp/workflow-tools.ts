import { NodeError } from "../../errors/node-error.js";
import { StepgraphError } from "../../errors/stepgraph-error.js";
import { quote } from "../../graph/diagnostic.js";
import type { Plan } from "../../graph/plan.js";
import type { Execution } from "../../store/executions.js";
import type { JsonObject } from "../../values/json.js";
import type { Runtime } from "../runtime.js";
import type { Workflow } from "../services/workflows.js";
import { inputSchemaOf, toInput } from "./tool-input.js";
import { longNameOf, shortNameOf, workflowsNamedBy } from "./tool-names.js";

export interface WorkflowTool {
  name: string;
  title: string;
  description: string;
  inputSchema: JsonObject;
}

/** One tenant's published workflows, as tools. */
export class WorkflowTools {
  constructor(
    private readonly runtime: Runtime,
    private readonly tenant: string,
  ) {}

  /** Newest first. One that needs a node type which this process lacks is left out. */
  async list(cursor: string | undefined): Promise<{ tools: WorkflowTool[]; nextCursor: string | undefined }> {
    const page = await this.runtime.workflows.list(this.tenant, { after: cursor, isPublished: true });
    const tools = await Promise.all(page.edges.map(({ node }) => this.describe(node)));
    return { tools: tools.flat(), nextCursor: page.hasNextPage ? page.edges.at(-1)?.cursor : undefined };
  }

  /** Starts a production run. Throws NOT_FOUND for a name that is no tool's. */
  async start(name: string, args: JsonObject, traceparent?: string): Promise<Execution> {
    const { runtime, tenant } = this;
    const workflow = await this.find(name);
    const { inputs } = await this.planOf(workflow);
    const input = await toInput(inputs, args, runtime.filesOf(tenant)).catch((error: unknown) => {
      throw error instanceof NodeError ? new StepgraphError("LIMIT_EXCEEDED", error.message) : error;
    });
    return runtime.executions.start(tenant, { workflowId: workflow.id, input, trigger: { type: "mcp" }, traceparent });
  }

  private async find(name: string): Promise<Workflow> {
    for (const idOrKey of workflowsNamedBy(name)) {
      const workflow = await this.findPublished(idOrKey);
      if (workflow) return workflow;
    }
    throw new StepgraphError("NOT_FOUND", `Unknown tool ${quote(name)}: no published workflow has that name.`);
  }

  private async findPublished(idOrKey: string): Promise<Workflow | undefined> {
    try {
      const workflow = await this.runtime.workflows.getByIdOrKey(this.tenant, idOrKey);
      return workflow.publishedVersion === null ? undefined : workflow;
    } catch (error) {
      if (error instanceof StepgraphError && error.code === "NOT_FOUND") return undefined;
      throw error;
    }
  }

  private async nameOf(workflow: Workflow, title: string): Promise<string> {
    const short = shortNameOf(workflow);
    const isFree = short !== undefined && (short === workflow.key || !(await this.findPublished(short)));
    return isFree ? short : longNameOf(workflow, title);
  }

  private async describe(workflow: Workflow): Promise<WorkflowTool[]> {
    const { runnable, document, inputs } = await this.planOf(workflow);
    if (!runnable) return [];
    const { name: title } = document;
    const description = document.description || `Runs the workflow ${quote(title)}.`;
    return [{ name: await this.nameOf(workflow, title), title, description, inputSchema: inputSchemaOf(inputs) }];
  }

  private async planOf({ tenant, id, publishedVersion }: Workflow): Promise<Plan> {
    return (await this.runtime.versions.get({ tenant, workflowId: id, number: publishedVersion as number })).plan;
  }
}
