import { z } from "zod";
import { NodeError } from "../../errors/node-error.js";
import { defineNode, readsInput } from "../../graph/node-type.js";
import { isObject, type Json, type JsonObject, preview, setOwn } from "../../values/json.js";

function combine(inputs: Json[]): JsonObject {
  const combined: JsonObject = {};
  for (const input of inputs) {
    if (input === null) continue;
    if (!isObject(input)) {
      throw new NodeError("node.input", `Mode "object" combines objects, but ${preview(input)} arrived.`);
    }
    for (const [key, value] of Object.entries(input)) setOwn(combined, key, value);
  }
  return combined;
}

export const mergeNode = defineNode({
  name: "merge",
  description: "Makes one value of those that arrived, taken in edge order.",
  config: z.strictObject({
    mode: z
      .enum(["first", "list", "concat", "object"])
      .default("first")
      .describe(
        "`first`: the first value. `list`: all of them. `concat`: their lists joined, with any other value as one " +
          "item. `object`: their fields combined, the later winning. The last two leave out null.",
      ),
  }),
  ports({ mode }) {
    if (mode === "list" || mode === "concat") return { type: "array", fields: [] };
    return mode === "object" ? { type: "object" } : {};
  },
  reads: readsInput,
  run({ config, inputs }) {
    switch (config.mode) {
      case "first":
        return inputs[0] ?? null;
      case "list":
        return inputs;
      case "concat":
        return inputs.flatMap((input) => input ?? []);
      case "object":
        return combine(inputs);
    }
  },
});
