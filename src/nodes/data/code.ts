import { z } from "zod";
import { runInSandbox, SANDBOX_TIMEOUT_MS } from "../../adapters/sandbox/on-demand.js";
import { defineNode, jsonField } from "../../graph/node-type.js";

export const codeNode = defineNode({
  name: "code",
  description:
    "Runs JavaScript or Python in a sandbox without files, network or environment. Its output is what `main` returns.",
  config: z.strictObject({
    language: z.enum(["javascript", "python"]).default("javascript").describe("The language of `source`."),
    source: z.string().meta({ template: "literal", description: "Code that defines `main`. It is not a template." }),
    inputs: z.record(z.string(), jsonField()).default({}).meta({
      secrets: true,
      description: "What `main` is given: one object in JavaScript, keyword arguments in Python.",
    }),
  }),
  varies: true,
  timeoutMs: SANDBOX_TIMEOUT_MS,
  run: (context) => runInSandbox(context, context.config.language, context.config.source, context.config.inputs),
});
