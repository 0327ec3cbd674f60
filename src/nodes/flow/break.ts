import { z } from "zod";
import { defineNode, readsInput } from "../../graph/node-type.js";

export const breakNode = defineNode({
  name: "break",
  description: "Ends the innermost loop: the rounds that are open finish, and no other begins. Passes `$input` on.",
  config: z.strictObject({}),
  reads: readsInput,
  run(context) {
    context.breakLoop();
    return context.input;
  },
});
