import { z } from "zod";
import { NodeError } from "../../errors/node-error.js";
import { messageOf, StepgraphError } from "../../errors/stepgraph-error.js";
import { nearestName, quote } from "../../graph/diagnostic.js";
import type { NodeContext } from "../../graph/node-type.js";
import { describeIssue, pathOf } from "../../graph/schema-problems.js";
import type { ToolSpec } from "../../graph/tools.js";
import { isObject, type Json, type JsonObject } from "../../values/json.js";
import { formatPath } from "../../values/path.js";
import { compileSchema } from "./json-schema.js";
import type { HostTool, ToolContext, ToolParameters } from "./tool-definition.js";
import { outputOfValue, type ToolOutput, toolFailed } from "./tool-result.js";

/** MCP's rule for a tool's name. */
const NAME = /^[\w.-]{1,128}$/;

type Checked = { args: unknown; problems: string[] };

interface Registered {
  tool: HostTool;
  spec: ToolSpec;
  check(args: JsonObject): Checked | Promise<Checked>;
}

/** The tools that the host has registered. Their `run` must give JSON, and throw only this package's errors. */
export class HostTools {
  private readonly byName = new Map<string, Registered>();

  /** Throws a `StepgraphError` for a wrong declaration. */
  constructor(tools: readonly HostTool[]) {
    for (const tool of tools) {
      if (this.byName.has(tool.name)) {
        throw new StepgraphError("BAD_USER_INPUT", `Two tools are named ${quote(tool.name)}. Rename one.`);
      }
      this.byName.set(tool.name, register(tool));
    }
  }

  list(name: string | undefined): ToolSpec[] {
    return (name === undefined ? [...this.byName.values()] : [this.get(name)]).map(({ spec }) => spec);
  }

  async call(name: string, given: JsonObject, context: NodeContext<unknown>): Promise<ToolOutput> {
    const { tool, check } = this.get(name);
    // Values are shared with the journal, and the tool may change its arguments.
    const { args, problems } = await check(structuredClone(given));
    if (problems.length > 0) {
      throw new NodeError("tool.arguments", `The arguments of ${quote(name)} are wrong: ${problems.join("; ")}.`);
    }
    try {
      return outputOfValue((await tool.run(args as JsonObject, contextOfTool(context))) as Json);
    } catch (error) {
      throw error instanceof NodeError ? error : toolFailed(name, messageOf(error));
    }
  }

  private get(name: string): Registered {
    const found = this.byName.get(name);
    if (found) return found;
    const near = nearestName(name, [...this.byName.keys()]);
    const advice = near ? `Did you mean ${quote(near)}?` : 'Register it with defineTool, or give the node a "server".';
    throw new NodeError("tool.unknown", `No tool named ${quote(name)} is registered. ${advice}`);
  }
}

/** Throws a `StepgraphError` unless it has the parts of a tool. */
export function checkToolDeclaration(tool: HostTool): void {
  const declared: Partial<Record<keyof HostTool, unknown>> = isObject(tool) ? tool : {};
  const { name, description, parameters, run } = declared;
  const isSchema =
    isObject(parameters) && ("_zod" in parameters ? "shape" in parameters : parameters.type === "object");
  const problem = [
    typeof name === "string" && NAME.test(name) ? undefined : "a name of 1 to 128 letters, digits, _, - and .",
    typeof description === "string" ? undefined : "a description",
    isSchema ? undefined : 'parameters that are a Zod 4 z.object(), or a JSON Schema with the type "object"',
    typeof run === "function" ? undefined : "a run function",
  ].find(Boolean);
  if (problem === undefined) return;
  const which = typeof name === "string" ? `The tool ${quote(name)}` : "A tool";
  throw new StepgraphError("BAD_USER_INPUT", `${which} needs ${problem}. Declare it with defineTool.`);
}

function isZod(parameters: ToolParameters): parameters is z.ZodObject {
  return "_zod" in parameters;
}

function register(tool: HostTool): Registered {
  const { name, description, parameters } = tool;
  try {
    if (isZod(parameters)) {
      const { $schema: _, ...schema } = z.toJSONSchema(parameters, { io: "input", unrepresentable: "any" });
      const spec = { name, description, parameters: schema as JsonObject };
      return { tool, spec, check: (args) => checkWithZod(parameters, args) };
    }
    const problemsOf = compileSchema(parameters);
    return { tool, spec: { name, description, parameters }, check: (args) => ({ args, problems: problemsOf(args) }) };
  } catch (error) {
    throw new StepgraphError("BAD_USER_INPUT", `The parameters of the tool ${quote(name)}: ${messageOf(error)}`);
  }
}

async function checkWithZod(schema: z.ZodObject, args: JsonObject): Promise<Checked> {
  const { data, error } = await schema.safeParseAsync(args);
  const problems = (error?.issues ?? []).map(
    (issue) => `${formatPath(pathOf(issue)) || "the tool"} ${describeIssue(issue, args)}`,
  );
  return { args: data, problems };
}

function contextOfTool(context: NodeContext<unknown>): ToolContext {
  const { tenant, workflowId, executionId, nodeId, attempt, idempotencyKey, signal, http, files } = context;
  const log = (line: string): void => context.log(String(line));
  return { tenant, workflowId, executionId, nodeId, attempt, idempotencyKey, signal, http, files, log };
}
