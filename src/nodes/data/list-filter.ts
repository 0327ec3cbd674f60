import { z } from "zod";
import { NodeError } from "../../errors/node-error.js";
import { quote } from "../../graph/diagnostic.js";
import { jsonField } from "../../graph/node-type.js";
import { convert, toNumber } from "../../values/convert.js";
import { type Json, preview, toText } from "../../values/json.js";
import { fieldReader } from "./list-fields.js";
import { compareKeys, identityOf, sortKeyOf } from "./list-order.js";

const OPERATORS = [
  "equals",
  "not_equals",
  "contains",
  "not_contains",
  "starts_with",
  "ends_with",
  "greater_than",
  "less_than",
  "at_least",
  "at_most",
  "in",
  "not_in",
  "is_empty",
  "is_not_empty",
] as const;

export const conditionSchema = z
  .strictObject({
    field: z.string().optional().describe("A key, or a path such as `customer.city`. By default the item itself."),
    operator: z.enum(OPERATORS).default("equals").describe("How the field is compared with `value`."),
    value: jsonField().optional().describe("A list for `in` and `not_in`; none for `is_empty` and `is_not_empty`."),
    ignoreCase: z.boolean().default(false).describe("Takes capital and small letters for the same."),
  })
  .refine(({ operator, value }) => operator.endsWith("_empty") || value !== undefined, {
    path: ["value"],
    error: "the operator needs a value",
  });

type Condition = z.output<typeof conditionSchema>;
type Test = (found: Json) => boolean;

function not(test: Test): Test {
  return (found) => !test(found);
}

/** Text is read as a number only beside a number: "1.50" equals 1.5, and "007" does not equal "7". */
function isAmong(values: Json[]): Test {
  const identities = new Set(values.map(identityOf));
  const numbers = new Set<number | undefined>(values.filter((value) => typeof value === "number"));
  const spelledNumbers = new Set(values.map(toNumber));
  return (found) => {
    if (typeof found === "number") return spelledNumbers.has(found);
    return identities.has(identityOf(found)) || (numbers.size > 0 && numbers.has(toNumber(found)));
  };
}

function listOf(value: Json): Json[] {
  const list = convert(value, "array");
  if (Array.isArray(list)) return list;
  throw new NodeError("list.invalid", `The operators "in" and "not_in" need a list, not ${preview(value)}.`);
}

function asText(value: Json, holds: (text: string, part: string) => boolean): Test {
  const part = toText(value);
  return (found) => found !== null && value !== null && holds(toText(found), part);
}

function contains(value: Json): Test {
  const isValue = isAmong([value]);
  const inText = asText(value, (text, part) => text.includes(part));
  return (found) => (Array.isArray(found) ? found.some(isValue) : inText(found));
}

function ordered(value: Json, field: string | undefined, holds: (order: number) => boolean): Test {
  const bound = sortKeyOf(value);
  return (found) => {
    const key = sortKeyOf(found);
    if (key === null) return false;
    if (bound !== null && (typeof key === "string") === (typeof bound === "string")) {
      return holds(compareKeys(key, bound));
    }
    const subject = field ? `An item's ${quote(field)}` : "An item";
    const problem = `${subject} is ${preview(found)}, which cannot be ordered against ${preview(value)}.`;
    throw new NodeError("list.invalid", problem);
  };
}

function isEmpty(found: Json): boolean {
  if (typeof found === "string") return found.trim() === "";
  return found === null || (typeof found === "object" && Object.keys(found).length === 0);
}

const TESTS: Record<Condition["operator"], (value: Json, field: string | undefined) => Test> = {
  equals: (value) => isAmong([value]),
  not_equals: (value) => not(isAmong([value])),
  contains,
  not_contains: (value) => not(contains(value)),
  starts_with: (value) => asText(value, (text, part) => text.startsWith(part)),
  ends_with: (value) => asText(value, (text, part) => text.endsWith(part)),
  greater_than: (value, field) => ordered(value, field, (order) => order > 0),
  less_than: (value, field) => ordered(value, field, (order) => order < 0),
  at_least: (value, field) => ordered(value, field, (order) => order >= 0),
  at_most: (value, field) => ordered(value, field, (order) => order <= 0),
  in: (value) => isAmong(listOf(value)),
  not_in: (value) => not(isAmong(listOf(value))),
  is_empty: () => isEmpty,
  is_not_empty: () => not(isEmpty),
};

function lowerCased(value: Json): Json {
  if (Array.isArray(value)) return value.map(lowerCased);
  return typeof value === "string" ? value.toLowerCase() : value;
}

export function filterItems(items: Json[], conditions: Condition[], match: "all" | "any"): Json[] {
  const tests = conditions.map(({ field, operator, value = null, ignoreCase }): Test => {
    const read = fieldReader(items, field);
    const test = TESTS[operator](ignoreCase ? lowerCased(value) : value, field);
    return (item) => test(ignoreCase ? lowerCased(read(item)) : read(item));
  });
  if (match === "any") return items.filter((item) => tests.some((test) => test(item)));
  return items.filter((item) => tests.every((test) => test(item)));
}
