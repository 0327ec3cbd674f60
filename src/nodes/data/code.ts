import { z } from "zod";
import { NodeError } from "../../errors/node-error.js";
import { defineNode, jsonField } from "../../graph/node-type.js";

export const codeNode = defineNode({
  name: "code",
  description: "Runs JavaScript or Python in a sandbox. Its output is what `main` returns.",
  config: z.strictObject({
    language: z.enum(["javascript", "python"]).default("javascript"),
    source: z.string().meta({ template: "literal" }),
    inputs: z.record(z.string(), jsonField()).default({}).meta({ secrets: true }),
  }),
  run() {
    throw new NodeError("code.unavailable", "There is no sandbox for this language.");
  },
});
