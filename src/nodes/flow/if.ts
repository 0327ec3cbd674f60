import { z } from "zod";
import { defineNode, readsInput } from "../../graph/node-type.js";

export const ifNode = defineNode({
  name: "if",
  description: "Passes `$input` on through its `true` or its `false` port.",
  config: z.strictObject({
    condition: z.boolean().meta({ template: "condition", description: "An expression; the braces are optional." }),
  }),
  ports: () => ({ branches: ["true", "false"] }),
  reads: readsInput,
  run(context) {
    context.take(context.config.condition ? "true" : "false");
    return context.input;
  },
});
