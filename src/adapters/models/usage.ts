import type { LanguageModelV3Usage } from "@ai-sdk/provider";
import type { ModelUsage } from "../../graph/models.js";
import type { Provider } from "./provider.js";

const TOKENS_PRICED = 1_000_000;

/** As the provider reports them. `input` has the cached tokens among them, and `output` those of reasoning. */
export interface Counts {
  input?: number;
  output?: number;
  cacheRead?: number;
  cacheWrite?: number;
  reasoning?: number;
}

export function countsOf({ inputTokens, outputTokens, raw }: LanguageModelV3Usage): Counts {
  const { total: input, cacheRead, cacheWrite } = inputTokens;
  // Some servers of OpenAI's protocol count reasoning in the total alone.
  const beyondInput = typeof raw?.total_tokens === "number" ? raw.total_tokens - (input ?? 0) : 0;
  const output = Math.max(outputTokens.total ?? 0, beyondInput);
  return { input, cacheRead, cacheWrite, output, reasoning: outputTokens.reasoning };
}

function costOf({ prices }: Provider, model: string, counts: Counts): number | null {
  const price = prices.find((each) => each.model === model);
  const { input, output = 0, cacheRead = 0, cacheWrite = 0 } = counts;
  // Tokens that were not counted were not free.
  if (price === undefined || input === undefined) return null;
  const fresh = Math.max(0, input - cacheRead - cacheWrite) * price.input;
  const cached = cacheRead * (price.cachedInput ?? price.input) + cacheWrite * (price.cacheWrite ?? price.input);
  return (fresh + cached + output * price.output) / TOKENS_PRICED;
}

export function usageOf(provider: Provider, model: string, counts: Counts): ModelUsage {
  const { input = 0, output = 0, cacheRead = 0, reasoning = 0 } = counts;
  return {
    provider: provider.name,
    model,
    inputTokens: input,
    outputTokens: output,
    totalTokens: input + output,
    cachedInputTokens: cacheRead,
    reasoningTokens: reasoning,
    cost: costOf(provider, model, counts),
  };
}
