import { z } from "zod";
import { defineNode, jsonField, listField } from "../../graph/node-type.js";
import type { Json } from "../../values/json.js";

/** Each open round holds about a kilobyte. */
const MAX_CONCURRENCY = 100_000;

function inBatches(items: Json[], size: number): Json[] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, index) =>
    items.slice(index * size, (index + 1) * size),
  );
}

export const forEachNode = defineNode({
  name: "for_each",
  description:
    "Runs its body once for each item, which is `$item` there. Its output is `{ results, errors }`, in item order.",
  config: z.strictObject({
    items: listField().describe("The list."),
    batchSize: z.int().min(1).optional().describe("Makes each `$item` a list of up to so many items."),
    concurrency: z
      .int()
      .min(1)
      .max(MAX_CONCURRENCY)
      .default(1)
      .describe("How many rounds may be open at once, those that wait for a person or a timer among them."),
    output: jsonField().optional().meta({
      deferred: true,
      description:
        "A round's result, evaluated as it ends; by default what the body's last nodes gave. Null keeps none.",
    }),
    onItemError: z
      .enum(["fail", "null", "drop"])
      .default("fail")
      .describe("`null` and `drop` put a failed round into `errors`, and leave null or nothing among the results."),
  }),
  container: { round: "item", result: "output", output: ({ results, errors }) => ({ results, errors }) },
  ports: () => ({
    type: "object",
    fields: [
      { name: "results", type: "array" },
      { name: "errors", type: "array" },
    ],
  }),
  run(context) {
    const { items, batchSize, concurrency, output, onItemError } = context.config;
    context.enter({
      items: batchSize === undefined ? items : inBatches(items, batchSize),
      concurrency,
      onRoundError: onItemError,
      keepsResults: output !== null,
    });
    return null;
  },
});
