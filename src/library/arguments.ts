// A host in plain JavaScript has no compiler to catch a misspelt option, which would quietly leave its default.

import { z } from "zod";
import { messageOf, StepgraphError } from "../errors/stepgraph-error.js";
import { describeIssue, pathOf } from "../graph/schema-problems.js";
import { toJson } from "../nodes/custom.js";
import type { Workflows } from "../runtime/services/workflows.js";
import { DEFAULT_TENANT } from "../runtime/tenants.js";
import type { Ref } from "../store/ids.js";
import type { Json } from "../values/json.js";
import { formatPath } from "../values/path.js";

export const waitMsOption = z.union([z.number(), z.literal(Infinity)], "it must be a number").optional();
export const modeOption = z.enum(["PRODUCTION", "MANUAL"]).optional();

/** A refusal never shows the value, which may be a key. */
export function checked<Value>(schema: z.ZodType<Value>, given: unknown, name = "options"): Value {
  const result = schema.safeParse(given);
  if (result.success) return result.data;
  const problems = result.error.issues.map((issue) => {
    const problem = describeIssue(issue, given as Json, (value) => `this ${typeof value}`);
    return `${formatPath([name, ...pathOf(issue)])} ${problem}.`;
  });
  throw new StepgraphError("BAD_USER_INPUT", problems.join(" "));
}

/** The runtime keeps what it is given, so it gets a copy that the host can't change afterwards. */
export function copied(value: unknown, name: string): Json {
  try {
    return toJson(value);
  } catch (error) {
    throw new StepgraphError("BAD_USER_INPUT", `The ${name} is not JSON: ${messageOf(error)}`, { cause: error });
  }
}

export async function workflowRefOf(workflows: Workflows, idOrKey: string): Promise<Ref> {
  const { tenant, id } = refOf(idOrKey);
  return { tenant, id: await workflows.idOf(tenant, id) };
}

/** A filter whose `workflowId` may be a key, with the id in its place. */
export async function withWorkflowId<Filter extends { workflowId?: string }>(
  workflows: Workflows,
  filter: Filter,
): Promise<Filter> {
  const { workflowId } = filter;
  return workflowId === undefined
    ? filter
    : { ...filter, workflowId: await workflows.idOf(DEFAULT_TENANT, workflowId) };
}

export function refOf(id: string): Ref {
  if (typeof id === "string") return { tenant: DEFAULT_TENANT, id };
  throw new StepgraphError("BAD_USER_INPUT", `An id must be text, not ${id === null ? "null" : typeof id}.`);
}
