import { z } from "zod";
import { defineNode } from "../../graph/node-type.js";

export const knowledgeNode = defineNode({
  name: "knowledge",
  description: "Not built yet.",
  config: z.strictObject({}),
  run: () => null,
});
