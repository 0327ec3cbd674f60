import { z } from "zod";
import { defineNode } from "../../graph/node-type.js";
import { MAX_EVENT_KEY_LENGTH } from "../../graph/wait.js";
import { expiresMs } from "./expiry.js";

export const waitEventNode = defineNode({
  name: "wait_event",
  description:
    "Waits for the event with a key, and gives its payload. One that came early is kept, and a repeat is ignored.",
  config: z.strictObject({
    key: z.string().min(1).max(MAX_EVENT_KEY_LENGTH).meta({
      template: "key",
      description: "Names the event among all of the tenant's. No value in it may be null or empty.",
    }),
    expiresMs,
  }),
  sideEffects: true,
  secrets: false,
  ports: () => ({ expires: true }),
  run(context) {
    context.waitFor({ kind: "event", key: context.config.key }, context.config.expiresMs);
    return null;
  },
});
