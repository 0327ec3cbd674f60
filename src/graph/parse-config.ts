import { NodeError } from "../errors/node-error.js";
import { convert } from "../values/convert.js";
import { type Json, type JsonObject, preview, toText } from "../values/json.js";
import { formatPath, replaceAt, valueAt } from "../values/path.js";
import { configSchemaOf } from "./node-registry.js";
import type { PlanNode } from "./plan.js";
import { describeIssue, expectedKind, type Issue, pathOf } from "./schema-problems.js";

/** Converting JSON text can bring up parts that need converting in turn. */
const MAX_PASSES = 4;

/** The config with the issue's value converted; undefined where it can't be. */
function mend(node: PlanNode, config: JsonObject, issue: Issue): JsonObject | undefined {
  const path = pathOf(issue);
  const value = valueAt(config, path);
  if (value === undefined) return undefined;

  if (value === null && path.length === 1) {
    const { properties = {}, required = [] } = configSchemaOf(node.type);
    const field = String(path[0]);
    // Null means "none" for an optional field, but it never brings a default into play.
    if (!required.includes(field) && properties[field]?.default === undefined) {
      return replaceAt(config, path, undefined) as JsonObject;
    }
    if (node.config.fields.some((each) => each.name === field && each.wires.length > 0)) return undefined;
  }
  const kind = expectedKind(issue);
  const converted = kind === "string" ? toText(value) : kind && convert(value, kind);
  if (converted === undefined || converted === value) return undefined;
  return replaceAt(config, path, converted) as JsonObject;
}

function refuse(node: PlanNode, config: JsonObject, issue: Issue): NodeError {
  // A preview may cut a secret short, and masking would miss the part that is left.
  const show = (value: Json): string => (node.config.readsSecrets ? "what it was given" : preview(value));
  const field = formatPath(["config", ...pathOf(issue)]);
  return new NodeError("node.config", `${field} ${describeIssue(issue, config, show)}.`);
}

/** Checks a filled-in config against its schema, converting values where another type is declared. */
export function parseConfig(node: PlanNode, filled: JsonObject): Record<string, unknown> {
  let config = filled;
  for (let pass = 1; ; pass++) {
    const result = node.type.config.safeParse(config);
    if (result.success) return result.data;
    const before = config;
    for (const issue of result.error.issues) config = (pass < MAX_PASSES && mend(node, config, issue)) || config;
    if (config === before) throw refuse(node, config, result.error.issues[0] as Issue);
  }
}
