import { z } from "zod";
import { NodeError } from "../../errors/node-error.js";
import { defineNode, readsInput } from "../../graph/node-type.js";
import { instant } from "../../values/instant.js";
import { CENTURY_MS } from "./expiry.js";

export const waitNode = defineNode({
  name: "wait",
  description: "Passes `$input` on after a while. The timer is stored: it outlives a restart and holds no memory.",
  config: z.strictObject({
    ms: z.number().min(0).max(CENTURY_MS).optional().describe("How long to wait, in milliseconds."),
    until: instant.optional().describe("When to go on: an ISO 8601 time with its offset, or a date (midnight UTC)."),
  }),
  check: (_, isSet) => (isSet("ms") === isSet("until") ? ["give it either config.ms or config.until."] : []),
  varies: true,
  reads: readsInput,
  run(context) {
    const { ms, until } = context.config;
    if (until !== undefined) context.sleepUntil(Date.parse(until));
    else if (ms !== undefined) context.sleepUntil(context.startedAt + ms);
    else throw new NodeError("node.config", "config.ms or config.until is required, but it was null.");
    return context.input;
  },
});
