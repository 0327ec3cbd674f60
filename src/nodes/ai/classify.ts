import { z } from "zod";
import { defineNode } from "../../graph/node-type.js";

export const classifyNode = defineNode({
  name: "classify",
  description: "Not built yet.",
  config: z.strictObject({}),
  run: () => null,
});
