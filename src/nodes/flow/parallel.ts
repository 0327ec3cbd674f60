import { z } from "zod";
import { defineNode, readsInput } from "../../graph/node-type.js";

export const parallelNode = defineNode({
  name: "parallel",
  description:
    "Runs its body once, giving its own `$input` to the body's first nodes. " +
    "Its output is `{ results }`, keyed by the ids of the body's last nodes that ran.",
  config: z.strictObject({}),
  container: { round: "none", output: ({ state }) => ({ results: state }) },
  ports: () => ({ type: "object", fields: [{ name: "results", type: "object" }] }),
  reads: readsInput,
  run(context) {
    context.enter({});
    return null;
  },
});
