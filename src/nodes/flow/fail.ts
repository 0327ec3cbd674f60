import { z } from "zod";
import { NodeError } from "../../errors/node-error.js";
import { defineNode } from "../../graph/node-type.js";

export const failNode = defineNode({
  name: "fail",
  description: "Fails with the code `node.failed`.",
  config: z.strictObject({
    message: z.string().default("The workflow reached a fail node.").describe("The error's message."),
  }),
  run({ config }) {
    throw new NodeError("node.failed", config.message);
  },
});
