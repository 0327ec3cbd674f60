import { z } from "zod";
import { deferredCondition, defineNode, readsInput } from "../../graph/node-type.js";
import { isObject } from "../../values/json.js";

const DEFAULT_PORT = "default";

const caseSchema = z.strictObject({
  port: z.string().min(1).meta({ template: "literal", description: "The port to take." }),
  // Deferred, so that a case may rely on the ones before it having been false.
  condition: deferredCondition("An expression; the braces are optional."),
});

export const switchNode = defineNode({
  name: "switch",
  description: "Passes `$input` on through the port of the first case that holds, or else through `default`.",
  config: z.strictObject({
    cases: z.array(caseSchema).meta({ template: "literal", description: "Tried in order." }),
    all: z.boolean().default(false).describe("Takes the port of every case that holds."),
  }),
  ports({ cases }) {
    const written = Array.isArray(cases) ? cases.filter(isObject) : [];
    const names = written.map(({ port }) => port).filter((port) => typeof port === "string");
    return { branches: [...new Set([...names, DEFAULT_PORT])] };
  },
  reads: readsInput,
  run(context) {
    let matched = false;
    for (const [index, { port }] of context.config.cases.entries()) {
      if (!context.evaluate("cases", index, "condition")) continue;
      context.take(port);
      matched = true;
      if (!context.config.all) break;
    }
    if (!matched) context.take(DEFAULT_PORT);
    return context.input;
  },
});
