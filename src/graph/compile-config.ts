import { getOwn, type Json, type JsonObject } from "../values/json.js";
import { formatPath, type Path, valueAt } from "../values/path.js";
import { ValueCompiler } from "./compile-value.js";
import { type Diagnostics, quote } from "./diagnostic.js";
import { configSchemaOf, UNKNOWN_TYPE } from "./node-registry.js";
import { type ConfigField, INPUT_PORT, type PlanEdge, type PlanNode } from "./plan.js";
import { describeIssue, type Issue, pathOf } from "./schema-problems.js";
import type { Templates } from "./templates.js";

function wiresByField(node: PlanNode): Map<string, PlanEdge[]> {
  const wires = new Map<string, PlanEdge[]>();
  for (const edge of node.incoming) {
    if (edge.carries === "nothing" || edge.targetHandle === INPUT_PORT) continue;
    const group = wires.get(edge.targetHandle) ?? [];
    wires.set(edge.targetHandle, group);
    group.push(edge);
  }
  return wires;
}

/** Whether the issue is about a value that a template or a wire will give, and so can only be judged at run time. */
function isOpenUntilRun(
  issue: Issue,
  config: JsonObject,
  { templatePaths, holderPaths }: ValueCompiler,
  wired: Map<string, unknown>,
): boolean {
  const path = pathOf(issue);
  const [field] = path;
  if (field !== undefined && wired.has(String(field)) && valueAt(config, [field]) === undefined) return true;
  if (path.some((_, index) => templatePaths.has(formatPath(path.slice(0, index + 1))))) return true;
  if (issue.code !== "invalid_union" && issue.code !== "custom") return false;
  return field === undefined ? wired.size > 0 || templatePaths.size > 0 : holderPaths.has(formatPath(path));
}

/** Checks the config as written. Gives what its schema makes of it, if nothing in it is wrong or open. */
function checkConfig(
  node: PlanNode,
  compiler: ValueCompiler,
  wires: Map<string, PlanEdge[]>,
  diagnostics: Diagnostics,
): Record<string, unknown> | undefined {
  const { config } = node.written;
  const { properties = {}, required = [], additionalProperties } = configSchemaOf(node.type);
  const report = (path: Path, problem: string): void => {
    const place = { nodeIds: [node.id], field: formatPath(["config", ...path]) };
    diagnostics.error("node.config", place, `Node ${quote(node.id)} (${node.type.name}): ${problem}`);
  };
  const isSet = (field: string): boolean => Object.hasOwn(config, field) || wires.has(field);

  for (const key of Object.keys(config)) {
    if (Object.hasOwn(properties, key) || additionalProperties) continue;
    report([key], `its config has no field ${quote(key)}.${diagnostics.suggest(key, Object.keys(properties))}`);
  }
  const missing = required.filter((field) => !isSet(field));
  for (const field of missing) report([field], `config.${field} is required. Write it, or wire a value to it.`);

  const result = node.type.config.safeParse(config);
  for (const issue of result.error?.issues ?? []) {
    const path = pathOf(issue);
    const isReported = path.length === 0 ? issue.code === "unrecognized_keys" : missing.includes(String(path[0]));
    if (isReported || isOpenUntilRun(issue, config, compiler, wires)) continue;
    report(path, `${formatPath(["config", ...path])} ${describeIssue(issue, config)}.`);
  }
  for (const problem of node.type.check?.(config, isSet) ?? []) report([], problem);
  return result.data;
}

/** Compiles and checks all that a node evaluates: its config, its fallback and its retry condition. */
export function compileConfig(node: PlanNode, templates: Templates, diagnostics: Diagnostics): void {
  if (node.type === UNKNOWN_TYPE) return;
  const { config, fallback, retry } = node.written;
  const { properties = {} } = configSchemaOf(node.type);
  const { container, secrets = node.sideEffects } = node.type;
  const literals = node.type.literalFields?.(config) ?? [];
  const compiler = new ValueCompiler(templates, { node, field: "config", secrets });
  const wires = wiresByField(node);

  let isConstant = wires.size === 0;
  node.config.deferred = compiler.deferred;
  const forRuns = Object.entries(config).filter(([name]) => !properties[name]?.outsideRuns);
  node.config.fields = [...new Set([...forRuns.map(([name]) => name), ...wires.keys()])].map((name): ConfigField => {
    const written = getOwn(config, name);
    const schema = Object.hasOwn(properties, name) ? properties[name] : undefined;
    const round = name === container?.result ? "after" : name === container?.condition ? "before" : undefined;
    compiler.site = { ...compiler.site, round };
    const fill =
      written === undefined || literals.includes(name) ? undefined : compiler.compile(written, [name], schema);
    if (fill) isConstant = false;
    return { name, wires: wires.get(name) ?? [], fill: written === undefined ? undefined : (fill ?? (() => written)) };
  });
  const parsed = checkConfig(node, compiler, wires, diagnostics);
  if (isConstant && parsed) node.config.constant = { filled: Object.fromEntries(forRuns), parsed };

  // The type named its variables by the config as written, which a wire replaces.
  if (wires.size > 0 && node.reads.variables) node.reads = { ...node.reads, variables: true };
  node.config.references = compiler.references;
  node.laterReferences = compiler.roundReferences;

  if (fallback !== undefined) {
    const own = new ValueCompiler(templates, { node, field: "fallback", local: "$error" });
    node.fallback = own.compile(fallback, []) ?? ((): Json => fallback);
    node.laterReferences = node.laterReferences.concat(own.references);
  }
  if (retry?.when !== undefined) {
    node.retryWhen = templates.parse(retry.when, "condition", { node, field: "retry.when", local: "$error" });
    node.laterReferences = node.laterReferences.concat(node.retryWhen?.references ?? []);
  }
}
