import { z } from "zod";
import { NodeError } from "../../errors/node-error.js";
import { isTemplate } from "../../expression/template.js";
import { quote } from "../../graph/diagnostic.js";
import { defineNode, jsonField } from "../../graph/node-type.js";
import { toNumber } from "../../values/convert.js";
import { getOwn, isObject, type Json, type JsonObject, preview, setOwn, toText } from "../../values/json.js";

const assignmentSchema = z
  .strictObject({
    name: z.string().min(1).max(200).describe("The variable."),
    operation: z
      .enum(["set", "add", "append", "clear"])
      .default("set")
      .describe(
        "`add` adds to a number. `append` adds an item to a list, or text to a text. " +
          "`clear` empties it: 0, false, or an empty text, list or object.",
      ),
    value: jsonField().optional().describe("Not needed for `clear`."),
  })
  .refine(({ operation, value }) => operation === "clear" || value !== undefined, {
    path: ["value"],
    error: "the operation needs a value",
  });

type Assignment = z.output<typeof assignmentSchema>;

function emptied(value: Json): Json {
  if (Array.isArray(value)) return [];
  if (isObject(value)) return {};
  if (typeof value === "string") return "";
  if (typeof value === "number") return 0;
  return value === null ? null : false;
}

function assigned({ name, operation, value = null }: Assignment, current: Json): Json {
  if (operation === "set") return value;
  if (operation === "clear") return emptied(current);
  if (operation === "append") {
    if (current === null || Array.isArray(current)) return (current ?? []).concat([value]);
    if (typeof current === "string") return current + toText(value);
  } else {
    const sum = (toNumber(current ?? 0) ?? Number.NaN) + (toNumber(value) ?? Number.NaN);
    if (Number.isFinite(sum)) return sum;
  }
  const problem = `Cannot ${operation} ${preview(value)} to the variable ${quote(name)}, which is ${preview(current)}.`;
  throw new NodeError("node.input", problem);
}

/** Every operation but `set` builds on the variable's value. A template or a wire may name any variable. */
function namesReadBy(written: Json | undefined): string[] | true {
  if (!Array.isArray(written) || !written.every(isObject)) return true;
  const names = written.filter(({ operation = "set" }) => operation !== "set").map(({ name }) => name);
  return names.every((name) => typeof name === "string" && !isTemplate(name)) ? (names as string[]) : true;
}

export const variableNode = defineNode({
  name: "variable",
  description:
    "Changes `$vars`, all at once, so parallel branches lose no update. Its output is the new values by name.",
  config: z.strictObject({
    assign: z.array(assignmentSchema).describe("Applied in order. Templates see `$vars` as they were before."),
  }),
  ports: () => ({ type: "object" }),
  reads: ({ assign }) => ({ variables: namesReadBy(assign) }),
  run(context) {
    const changed: JsonObject = {};
    for (const assignment of context.config.assign) {
      const { name } = assignment;
      const current = getOwn(Object.hasOwn(changed, name) ? changed : context.variables, name);
      const value = assigned(assignment, current ?? null);
      setOwn(changed, name, value);
      context.assign(name, value);
    }
    return changed;
  },
});
