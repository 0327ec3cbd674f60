import { z } from "zod";
import { defineNode } from "../../graph/node-type.js";

export const promptNode = defineNode({
  name: "prompt",
  description: "Not built yet.",
  config: z.strictObject({}),
  run: () => null,
});
