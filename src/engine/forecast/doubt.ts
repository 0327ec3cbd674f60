import type { PlanNode } from "../../graph/plan.js";

/** The nodes that would have to run before something could be known. Undefined where it is known. */
export type Doubt = readonly PlanNode[] | undefined;

export const MAX_NAMED_NODES = 10;

export function either(a: Doubt, b: Doubt): Doubt {
  if (a === undefined || b === undefined || a === b) return a ?? b;
  const added = a.length < MAX_NAMED_NODES ? b.filter((node) => !a.includes(node)) : [];
  return added.length === 0 ? a : [...a, ...added].slice(0, MAX_NAMED_NODES);
}

export function anyOf<Item>(items: Iterable<Item>, doubtOf: (item: Item) => Doubt): Doubt {
  let doubt: Doubt;
  for (const item of items) doubt = either(doubt, doubtOf(item));
  return doubt;
}
