import { z } from "zod";
import { deferredCondition, defineNode, jsonField } from "../../graph/node-type.js";

export const whileLoopNode = defineNode({
  name: "while_loop",
  description:
    "Runs its body for as long as its condition holds, carrying `$state` from round to round. " +
    "Its output is `{ state, iterations }`.",
  config: z.strictObject({
    state: jsonField().optional().describe("The first `$state`; `$input` by default."),
    condition: deferredCondition("Evaluated before each round; the braces are optional."),
    next: jsonField().optional().meta({
      deferred: true,
      description: "The next `$state`, evaluated as a round ends; by default what the body's last nodes gave.",
    }),
    maxIterations: z
      .int()
      .min(0)
      .default(1000)
      .describe("If the condition still holds then, it fails with `loop.limit`."),
  }),
  container: {
    round: "state",
    result: "next",
    condition: "condition",
    output: ({ state, rounds }) => ({ state, iterations: rounds }),
  },
  ports: () => ({
    type: "object",
    fields: [
      { name: "state", type: "any" },
      { name: "iterations", type: "number" },
    ],
  }),
  reads: ({ state }) => ({ input: state === undefined }),
  run(context) {
    const { state, maxIterations } = context.config;
    context.enter({ state: state === undefined ? context.input : state, maxRounds: maxIterations });
    return null;
  },
});
