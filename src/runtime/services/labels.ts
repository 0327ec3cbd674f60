import { StepgraphError } from "../../errors/stepgraph-error.js";
import type { Labels } from "../../store/labels.js";

const MAX_LABELS = 16;
const MAX_KEY_LENGTH = 100;
const MAX_VALUE_LENGTH = 500;

function isLonger(text: string, characters: number): boolean {
  return text.length > characters && (text.length > 2 * characters || [...text].length > characters);
}

function isPlainObject(value: unknown): value is object {
  return typeof value === "object" && value !== null && [Object.prototype, null].includes(Object.getPrototypeOf(value));
}

/** The labels of a start or a filter, checked and copied. Undefined for none. */
export function toLabels(given: unknown): Labels | undefined {
  if (given === undefined || given === null) return undefined;
  if (!isPlainObject(given)) {
    throw new StepgraphError("BAD_USER_INPUT", '`labels` must be an object of texts, such as { "ticket": "42" }.');
  }
  const entries = Object.entries(given);
  if (entries.length > MAX_LABELS) {
    throw new StepgraphError("LIMIT_EXCEEDED", `\`labels\` has ${entries.length} keys; the limit is ${MAX_LABELS}.`);
  }
  for (const [key, value] of entries) {
    if (key === "") throw new StepgraphError("BAD_USER_INPUT", "A label's key must not be empty.");
    if (isLonger(key, MAX_KEY_LENGTH)) {
      throw new StepgraphError("LIMIT_EXCEEDED", `A label's key is longer than ${MAX_KEY_LENGTH} characters.`);
    }
    const label = `The label ${JSON.stringify(key)}`;
    if (typeof value !== "string") throw new StepgraphError("BAD_USER_INPUT", `${label} must have text as its value.`);
    if (isLonger(value, MAX_VALUE_LENGTH)) {
      throw new StepgraphError("LIMIT_EXCEEDED", `${label} has a value longer than ${MAX_VALUE_LENGTH} characters.`);
    }
  }
  return entries.length === 0 ? undefined : Object.fromEntries(entries);
}
