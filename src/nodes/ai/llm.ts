import { z } from "zod";
import { defineNode } from "../../graph/node-type.js";

export const llmNode = defineNode({
  name: "llm",
  description: "Not built yet.",
  config: z.strictObject({}),
  run: () => null,
});
