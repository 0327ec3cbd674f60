import { z } from "zod";
import { isTemplate } from "../../expression/template.js";
import type { DataType } from "../../graph/data-type.js";
import { defineNode, jsonField } from "../../graph/node-type.js";
import { isObject, type Json } from "../../values/json.js";

function typeOfWritten(value: Json | undefined): DataType {
  if (Array.isArray(value)) return "array";
  if (isObject(value)) return "object";
  if (typeof value === "string") return isTemplate(value) ? "any" : "string";
  if (typeof value === "number") return "number";
  return typeof value === "boolean" ? "boolean" : "any";
}

export const setNode = defineNode({
  name: "set",
  description: "Builds a value. Its output is `values`, filled in.",
  config: z.strictObject({
    values: jsonField().describe("Any JSON; every string in it is a template."),
  }),
  ports({ values }) {
    const type = typeOfWritten(values);
    if (!isObject(values) || Object.keys(values).some(isTemplate)) return { type };
    return { type, fields: Object.entries(values).map(([name, value]) => ({ name, type: typeOfWritten(value) })) };
  },
  run: ({ config }) => config.values,
});
