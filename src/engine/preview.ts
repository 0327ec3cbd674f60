import { NodeError } from "../errors/node-error.js";
import type { ExpressionScope } from "../expression/scope.js";
import { parseAt } from "../graph/parse-at.js";
import { exceededLimit } from "../values/extent.js";
import type { Json } from "../values/json.js";
import type { Limits } from "../values/limits.js";
import { NameLister, type NamesRequest, type ScopeNames } from "./preview/names.js";
import { checkDepth, checkRange, levelsOf, spotAt } from "./preview/spot.js";
import { Stage } from "./preview/stage.js";
import type { Iteration } from "./records.js";
import type { ExecutionState } from "./state.js";
import { readSecret } from "./task-view.js";

/** What stands in a preview for any secret. */
export const MASKED_SECRET = "***";

export type PreviewSyntax = "text" | "condition";

export interface PreviewContext {
  /** The present time, which is `$now` for a node that has yet to begin. */
  now: number;
  limits: Limits;
  /** The secrets that exist. Unset, a template may name any. */
  secretNames?: readonly string[];
}

export interface Evaluation {
  /** Null if there is an error. */
  value: Json;
  error: string | null;
}

/**
 * What a node can read in a state as it stands, which is never changed. A state keeps neither the rounds that have
 * ended nor the variables that a finished node began with: to see those, fold the journal with an `Approach`.
 */
export function stageAt(state: ExecutionState, nodeId: string, iteration: Iteration, field?: string): Stage {
  const spot = spotAt(state.plan, nodeId, field);
  checkDepth(spot, iteration);
  checkRange(spot, levelsOf(state, spot, iteration));
  return new Stage(state, spot, iteration);
}

function scopeOf(stage: Stage, { now, secretNames }: PreviewContext): ExpressionScope {
  const masks = secretNames && new Map(secretNames.map((name) => [name, MASKED_SECRET]));
  return stage.scope((name) => (masks ? readSecret(masks, name) : MASKED_SECRET), now);
}

/** An error has the words with which a save would be refused, or a run would fail. */
export function evaluateAt(stage: Stage, text: string, syntax: PreviewSyntax, context: PreviewContext): Evaluation {
  const { plan, site } = stage.spot;
  const { template, problems } = parseAt(plan, site.node, text, syntax, site.field);
  if (template === undefined) return { value: null, error: problems.join("\n") };
  try {
    const value = template.evaluate(scopeOf(stage, context));
    const excess = exceededLimit(value, context.limits);
    return excess === undefined ? { value, error: null } : { value: null, error: `The node's config ${excess}.` };
  } catch (error) {
    if (!(error instanceof NodeError)) throw error;
    return { value: null, error: error.message };
  }
}

/** The `$` names, then the nodes, nearest first; or with a path, the keys there. */
export function namesAt(stage: Stage, request: NamesRequest, context: PreviewContext): ScopeNames {
  return new NameLister(stage, scopeOf(stage, context), context.secretNames ?? []).list(request);
}
