import { z } from "zod";
import { defineNode } from "../../graph/node-type.js";

export const extractNode = defineNode({
  name: "extract",
  description: "Not built yet.",
  config: z.strictObject({}),
  run: () => null,
});
