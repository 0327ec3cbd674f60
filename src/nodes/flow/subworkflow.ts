import { z } from "zod";
import { NodeError } from "../../errors/node-error.js";
import { defineNode, jsonField } from "../../graph/node-type.js";
import type { ChildOutcome } from "../../graph/wait.js";

export const subworkflowNode = defineNode({
  name: "subworkflow",
  description:
    "Runs the published version of another workflow as a child, and gives its output. " +
    "The child's open questions show on its parent, and stopping the parent stops it.",
  config: z.strictObject({
    workflowId: z.string().min(1).describe("Its id or, if it was loaded from a file, that file's name."),
    input: jsonField().optional().describe("The child's input; `$input` by default."),
  }),
  sideEffects: true,
  secrets: false,
  reads: ({ input }) => ({ input: input === undefined }),
  offers: {
    fields: ["workflowId"],
    list: async (context) => [await context.describeWorkflow(String(context.config.workflowId))],
  },
  async run(context) {
    const { workflowId, input } = context.config;
    const executionId = await context.startChild(workflowId, input === undefined ? context.input : input);
    context.waitFor({ kind: "child", executionId, named: workflowId });
    return null;
  },
  resume(_wait, payload) {
    const { executionId, status, output, error } = payload as ChildOutcome;
    if (status === "SUCCEEDED") return { output };
    const details = { executionId, error };
    if (status === "STOPPED") throw new NodeError("subworkflow.stopped", "The sub-workflow was stopped.", { details });
    throw new NodeError("subworkflow.failed", `The sub-workflow failed: ${error?.message}`, {
      details,
      retryable: true,
    });
  },
});
