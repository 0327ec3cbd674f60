import { z } from "zod";
import { defineNode } from "../../graph/node-type.js";

export const templateNode = defineNode({
  name: "template",
  description: "Builds a text. Its output is `{ text }`.",
  config: z.strictObject({
    text: z.string().describe("The template."),
  }),
  ports: () => ({ type: "object", fields: [{ name: "text", type: "string" }] }),
  run: ({ config }) => ({ text: config.text }),
});
