import type { Template } from "../expression/scope.js";
import { Diagnostics } from "./diagnostic.js";
import { configSchemaOf } from "./node-registry.js";
import { topologicalOrder } from "./order.js";
import type { Plan, PlanNode } from "./plan.js";
import { type Site, Templates } from "./templates.js";

export interface ParsedAt {
  /** Undefined if there is any problem. */
  template: Template | undefined;
  problems: string[];
}

const orders = new WeakMap<Plan, PlanNode[]>();

function orderOf(plan: Plan): PlanNode[] {
  const order = orders.get(plan) ?? topologicalOrder(plan.nodes);
  orders.set(plan, order);
  return order;
}

/**
 * What a template may read in that field: `config`, a path such as `config.output`, `fallback` or `retry.when`.
 * Any other name stands for a place outside the document, which sees what the config sees but no secrets.
 */
export function siteAt(node: PlanNode, field: string): Site {
  const [owner, name] = field.split(/[.[]/);
  if (owner === "fallback" || field === "retry.when") return { node, field, local: "$error" };
  if (owner !== "config") return { node, field };
  const { container, secrets = node.sideEffects } = node.type;
  if (name === undefined) return { node, field, secrets };
  const round = name === container?.result ? "after" : name === container?.condition ? "before" : undefined;
  return { node, field, round, secrets: secrets || configSchemaOf(node.type).properties?.[name]?.secrets };
}

/** Parses one template as if it stood in that field of the node, with the checks that a save makes. */
export function parseAt(
  plan: Plan,
  node: PlanNode,
  text: string,
  syntax: "text" | "condition",
  field: string,
): ParsedAt {
  const diagnostics = new Diagnostics();
  const templates = new Templates(plan.nodesById, plan.inputs, diagnostics);
  // Parsing notes on the node that it reads secrets, but this template is no part of the plan.
  const { readsSecrets } = node.config;
  try {
    const template = templates.parse(text, syntax, siteAt(node, field));
    templates.checkUpstream(orderOf(plan));
    const problems = [...new Set(diagnostics.all.map(({ message }) => message))];
    return { template: problems.length === 0 ? template : undefined, problems };
  } finally {
    node.config.readsSecrets = readsSecrets;
  }
}
