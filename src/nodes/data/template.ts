import { z } from "zod";
import { runInSandbox, SANDBOX_TIMEOUT_MS } from "../../adapters/sandbox/on-demand.js";
import { defineNode, jsonField } from "../../graph/node-type.js";

export const templateNode = defineNode({
  name: "template",
  description: "Builds a text. Its output is `{ text }`.",
  config: z.strictObject({
    text: z.string().describe("The template."),
    syntax: z.enum(["jinja"]).optional().meta({
      template: "literal",
      description: "With `jinja`, `text` is a Jinja template, which sees `inputs` and nothing else.",
    }),
    inputs: z.record(z.string(), jsonField()).optional().describe("The variables of a Jinja template."),
  }),
  timeoutMs: SANDBOX_TIMEOUT_MS,
  ports: () => ({ type: "object", fields: [{ name: "text", type: "string" }] }),
  literalFields: (config) => (config.syntax === "jinja" ? ["text"] : []),
  check(config, isSet): string[] {
    const hasStrayInputs = config.syntax === undefined && isSet("inputs");
    return hasStrayInputs ? ['config.inputs is for Jinja. Add "syntax": "jinja", or remove it.'] : [];
  },
  run(context) {
    const { text, syntax, inputs } = context.config;
    if (syntax === undefined) return { text };
    return runInSandbox(context, "jinja", text, inputs ?? {}).then((rendered) => ({ text: rendered }));
  },
});
