import type { EmbeddingModelV3Result } from "@ai-sdk/provider";
import type { EmbeddingReply, EmbeddingRequest } from "../../graph/models.js";
import { isObject } from "../../values/json.js";
import { invalidReply, toFailure } from "./failures.js";
import { loadDialect } from "./load-dialect.js";
import type { Call, Provider } from "./provider.js";
import { Transport } from "./transport.js";
import { usageOf } from "./usage.js";

function* batchesOf(texts: string[], maxTexts: number, maxBytes: number): Generator<string[]> {
  let batch: string[] = [];
  let bytes = 0;
  for (const text of texts) {
    const size = Buffer.byteLength(text);
    if (batch.length === maxTexts || (batch.length > 0 && bytes + size > maxBytes)) {
      yield batch;
      batch = [];
      bytes = 0;
    }
    batch.push(text);
    bytes += size;
  }
  if (batch.length > 0) yield batch;
}

/** OpenAI's protocol numbers the vectors and promises no order, which the SDK overlooks. */
function inOrder({ embeddings, response }: EmbeddingModelV3Result): number[][] {
  const items = isObject(response?.body) && Array.isArray(response.body.data) ? response.body.data : [];
  const placeOf = (index: number): number => {
    const item = items[index];
    return isObject(item) && typeof item.index === "number" ? item.index : index;
  };
  return embeddings
    .map((vector, index) => ({ vector, place: placeOf(index) }))
    .sort((a, b) => a.place - b.place)
    .map(({ vector }) => vector);
}

function checkLengths(provider: Provider, vectors: number[][], length: number | undefined): void {
  for (const vector of vectors) {
    if (vector.length === 0) throw invalidReply(provider, "sent an empty vector.");
    if (vector.length === length) continue;
    throw invalidReply(provider, `sent a vector of ${vector.length} dimensions where ${length} were expected.`);
  }
}

/** One batch after another, since a provider's rate limit is soon reached. */
export async function embed({ provider, signal }: Call, request: EmbeddingRequest): Promise<EmbeddingReply> {
  const dialect = await loadDialect(provider.protocol);
  const vectors: number[][] = [];
  let input: number | undefined;
  try {
    const { model, options, maxTexts, maxBytes } = dialect.embedder(provider, request, new Transport(provider).fetch);
    for (const values of batchesOf(request.texts, provider.embeddingBatchSize ?? maxTexts, maxBytes)) {
      const result = await model.doEmbed({ values, providerOptions: options, abortSignal: signal });
      const batch = inOrder(result);
      if (batch.length !== values.length) {
        throw invalidReply(provider, `sent ${batch.length} vectors for ${values.length} texts.`);
      }
      vectors.push(...batch);
      checkLengths(provider, batch, request.dimensions ?? vectors[0]?.length);
      if (result.usage) input = (input ?? 0) + result.usage.tokens;
    }
  } catch (error) {
    signal.throwIfAborted();
    throw toFailure(provider, error);
  }
  return { vectors, usage: usageOf(provider, request.model, { input }) };
}
