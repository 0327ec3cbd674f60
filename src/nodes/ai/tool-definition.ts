import type { z } from "zod";
import type { NodeContext } from "../../graph/node-type.js";
import type { JsonObject } from "../../values/json.js";

/** What one call of a host's tool can see and do. */
export type ToolContext = Pick<
  NodeContext<unknown>,
  | "tenant"
  | "workflowId"
  | "executionId"
  | "nodeId"
  | "attempt"
  | "idempotencyKey"
  | "signal"
  | "http"
  | "files"
  | "log"
>;

/** A Zod object, or the JSON Schema of an object. */
export type ToolParameters = z.ZodObject | JsonObject;

type ArgumentsOf<Parameters> = [Parameters] extends [z.ZodObject] ? z.output<Parameters> : JsonObject;

/** A function of the host's that `tool` nodes and agents can call. */
export interface HostTool<Parameters extends ToolParameters = ToolParameters> {
  name: string;
  /** A model reads this to decide when to call the tool. */
  description: string;
  parameters: Parameters;
  /** Gets arguments that fit `parameters`, and gives text or any JSON. Throw a `NodeError` for a code of your own. */
  run(args: ArgumentsOf<Parameters>, context: ToolContext): unknown;
}

/** Declares a tool, with the arguments of `run` typed from its parameters. */
export function defineTool<Parameters extends ToolParameters>(tool: HostTool<Parameters>): HostTool<Parameters> {
  return tool;
}
