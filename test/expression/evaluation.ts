import { NodeError } from "../../src/errors/node-error.js";
import { parseTemplate } from "../../src/expression/template.js";

/** Nodes and `$` names are keys of `values`. */
export function scopeOf(values = {}) {
  return {
    node: (id) => (Object.hasOwn(values, id) ? values[id] : null),
    builtin: (name) => values[name] ?? null,
    secret: (name) => `secret-${name}`,
  };
}

export function fill(template, values) {
  return parseTemplate(template).evaluate(scopeOf(values));
}

export function evaluate(expression, values) {
  return fill(`{{ ${expression} }}`, values);
}

export function refusalOf(action) {
  try {
    action();
  } catch (error) {
    if (error instanceof NodeError) return error;
    throw error;
  }
  throw new Error("It was not refused.");
}

/** What JavaScript itself gives, as JSON. It works on a copy, since its sort() and reverse() change their list. */
export function javaScriptResult(expression, values) {
  const run = new Function(...Object.keys(values), `return (${expression});`);
  const result = run(...JSON.parse(JSON.stringify(Object.values(values))));
  return JSON.stringify(result, (_key, value) => {
    if (value === undefined || (typeof value === "number" && !Number.isFinite(value))) return `<${value}>`;
    return value;
  });
}

export function deepFreeze(value) {
  if (typeof value === "object" && value !== null) Object.values(Object.freeze(value)).forEach(deepFreeze);
  return value;
}
