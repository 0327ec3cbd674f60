import { z } from "zod";
import { defineNode } from "../../graph/node-type.js";

export const toolNode = defineNode({
  name: "tool",
  description: "Not built yet.",
  config: z.strictObject({}),
  run: () => null,
});
