import { z } from "zod";
import { defineNode, jsonField } from "../../graph/node-type.js";

export const endNode = defineNode({
  name: "end",
  description: "Gives the run's output. If several run, the output is an object keyed by their ids.",
  config: z.strictObject({
    output: jsonField().optional().describe("The output; `$input` by default."),
  }),
  run: (context) => (context.config.output === undefined ? context.input : context.config.output),
});
