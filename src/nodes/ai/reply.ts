import { z } from "zod";
import { defineNode } from "../../graph/node-type.js";

export const replyNode = defineNode({
  name: "reply",
  description:
    "Says a text to a chat user: its deltas are the answer. Behind a `stream` edge it passes a model's text on " +
    "as that is written. Its output is `{ text }`.",
  config: z.strictObject({ text: z.string().describe("What to say.") }),
  isReply: true,
  ports: () => ({ type: "object", fields: [{ name: "text", type: "string" }] }),
  run: ({ config }) => ({ text: config.text }),
});
