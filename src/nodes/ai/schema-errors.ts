import type { ErrorObject } from "ajv";
import { KIND_NAMES } from "../../values/convert.js";
import { type Json, preview } from "../../values/json.js";
import { childOf, formatPath } from "../../values/path.js";

const MAX_PROBLEMS = 10;
const MAX_CHOICES = 20;

const TYPE_NAMES: Record<string, string> = { ...KIND_NAMES, integer: "a whole number", null: "null" };
const COMPARISONS: Record<string, string> = { ">=": "at least", "<=": "at most", ">": "above", "<": "below" };
const UNITS: Record<string, string> = { Length: "characters", Items: "items", Properties: "fields" };

/** Words the first few of Ajv's errors, each beginning with its path. */
export function describeErrors(errors: ErrorObject[], root: Json): string[] {
  const problems = new Set<string>();
  for (const error of errors) {
    // These only sum up the errors before them.
    if (error.keyword === "if" || error.keyword === "propertyNames") continue;
    const { missingProperty, additionalProperty, unevaluatedProperty } = error.params;
    const key = missingProperty ?? additionalProperty ?? unevaluatedProperty ?? error.propertyName;
    const path = [...pathOf(error.instancePath, root), ...(key === undefined ? [] : [key])];
    const subject = path.length === 0 ? "the value" : formatPath(path);
    problems.add(`${error.propertyName === undefined ? "" : "the name "}${subject} ${describe(error)}`);
    if (problems.size === MAX_PROBLEMS) break;
  }
  return problems.size === 0 ? ["the value doesn't fit the schema"] : [...problems];
}

function pathOf(pointer: string, root: Json): (string | number)[] {
  let value: Json | undefined = root;
  return pointer
    .split("/")
    .slice(1)
    .map((escaped) => {
      const name = escaped.replaceAll("~1", "/").replaceAll("~0", "~");
      const key = Array.isArray(value) ? Number(name) : name;
      value = childOf(value, key);
      return key;
    });
}

function listChoices(choices: Json[]): string {
  const shown = choices.slice(0, MAX_CHOICES).map((choice) => JSON.stringify(choice));
  return [...shown, ...(choices.length > MAX_CHOICES ? ["…"] : [])].join(", ");
}

function describe({ keyword, params, schema, data }: ErrorObject): string {
  const found = `, not ${preview(data as Json)}`;
  if (params.missingProperty !== undefined) return "is required";
  if (params.comparison !== undefined) return `must be ${COMPARISONS[params.comparison]} ${params.limit}${found}`;
  const unit = UNITS[keyword.slice("min".length)];
  if (unit) return `must have ${keyword.startsWith("min") ? "at least" : "at most"} ${params.limit} ${unit}`;
  switch (keyword) {
    case "type":
      return `must be ${[schema]
        .flat()
        .map((type) => TYPE_NAMES[String(type)])
        .join(" or ")}${found}`;
    case "enum":
      return `must be one of ${listChoices(schema as Json[])}${found}`;
    case "const":
      return `must be ${JSON.stringify(schema)}${found}`;
    case "multipleOf":
      return `must be a multiple of ${schema}${found}`;
    case "pattern":
      return `must match /${schema}/${found}`;
    case "format":
      return `must have the format ${schema}${found}`;
    case "uniqueItems":
      return "must not hold an item twice";
    case "items":
    case "unevaluatedItems":
      return `must have at most ${params.limit} items`;
    case "contains":
      return "has the wrong number of the items that it must contain";
    case "anyOf":
    case "oneOf":
      return params.passingSchemas ? "fits several alternatives, and must fit one" : "fits none of the alternatives";
    default:
      return "is not allowed";
  }
}
