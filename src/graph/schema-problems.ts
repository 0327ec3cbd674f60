import type { z } from "zod";
import { type JsonKind, KIND_NAMES } from "../values/convert.js";
import { type Json, preview } from "../values/json.js";
import { type Path, valueAt } from "../values/path.js";
import { listNames } from "./diagnostic.js";

export type Issue = z.core.$ZodIssue;

const KINDS: Record<string, JsonKind> = {
  string: "string",
  number: "number",
  int: "number",
  boolean: "boolean",
  object: "object",
  record: "object",
  array: "array",
  tuple: "array",
};

export function pathOf(issue: Issue): Path {
  return issue.path as Path;
}

/** The kind of JSON that the schema wanted, if that is what the issue is about. */
export function expectedKind(issue: Issue): JsonKind | undefined {
  return issue.code === "invalid_type" ? KINDS[issue.expected] : undefined;
}

/** Words a Zod issue as the end of a sentence that begins with the field's name. */
export function describeIssue(issue: Issue, root: Json, show: (value: Json) => string = preview): string {
  const value = valueAt(root, pathOf(issue));
  if (value === undefined && issue.code !== "custom") return "is required";
  const found = `, not ${show(value ?? null)}`;
  switch (issue.code) {
    case "invalid_type": {
      const kind = expectedKind(issue);
      if (kind === undefined) return `is wrong: ${issue.message}`;
      return `must be ${issue.expected === "int" ? "a whole number" : KIND_NAMES[kind]}${found}`;
    }
    case "invalid_value":
      return `must be one of ${listNames(issue.values.map(String))}${found}`;
    case "unrecognized_keys":
      return `has no use for ${listNames(issue.keys)}; check the spelling`;
    case "too_small":
      if (issue.origin === "number")
        return `must be ${issue.inclusive ? "at least" : "above"} ${issue.minimum}${found}`;
      return issue.minimum === 1 ? "must not be empty" : `must have a length of at least ${issue.minimum}`;
    case "too_big":
      if (issue.origin === "number") return `must be ${issue.inclusive ? "at most" : "below"} ${issue.maximum}${found}`;
      return `must have a length of at most ${issue.maximum}`;
    default:
      return `is wrong: ${issue.message}`;
  }
}
