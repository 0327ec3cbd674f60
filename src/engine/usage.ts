import type { ModelUsage, Usage } from "../graph/models.js";

/** What an execution has used of one model. */
export type ModelTotal = ModelUsage & { calls: number };

export const NO_USAGE: Usage = {
  inputTokens: 0,
  outputTokens: 0,
  totalTokens: 0,
  cachedInputTokens: 0,
  reasoningTokens: 0,
  cost: null,
};

/** Sums of prices would else show the noise of floating point. */
const COST_DIGITS = 12;

/** The cost is that of the calls which had a price. */
export function addUsage(a: Usage, b: Usage): Usage {
  const isPriced = a.cost !== null || b.cost !== null;
  return {
    inputTokens: a.inputTokens + b.inputTokens,
    outputTokens: a.outputTokens + b.outputTokens,
    totalTokens: a.totalTokens + b.totalTokens,
    cachedInputTokens: a.cachedInputTokens + b.cachedInputTokens,
    reasoningTokens: a.reasoningTokens + b.reasoningTokens,
    cost: isPriced ? Number(((a.cost ?? 0) + (b.cost ?? 0)).toPrecision(COST_DIGITS)) : null,
  };
}

/** What an execution has used of all models together. */
export function sumUsage(totals: readonly ModelTotal[]): Usage & { calls: number } {
  return { ...totals.reduce(addUsage, NO_USAGE), calls: totals.reduce((sum, { calls }) => sum + calls, 0) };
}

/** The totals with one more call. */
export function withCall(totals: readonly ModelTotal[], call: ModelUsage): ModelTotal[] {
  const { provider, model } = call;
  const before = totals.find((total) => total.provider === provider && total.model === model);
  const after = { provider, model, calls: (before?.calls ?? 0) + 1, ...addUsage(before ?? NO_USAGE, call) };
  return before ? totals.map((total) => (total === before ? after : total)) : [...totals, after];
}
