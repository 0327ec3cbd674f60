import { centreOf, quantize } from "../../adapters/search/sketches.js";
import { NodeError } from "../../errors/node-error.js";
import { quote } from "../../graph/diagnostic.js";
import type { EmbeddingRequest, Models, ModelUsage } from "../../graph/models.js";
import type { Embedding } from "../../store/knowledge/bases.js";

// A name says nothing of which model answers to it: a provider can be pointed elsewhere, or swap its model. So every
// request carries a fixed text, whose vector must be the one that it had when the base chose the model.

export const PROBE = "A quick reference sentence.";
const PROBE_DIMENSIONS = 256;
/** One model on other hardware stays above this, and two models have nothing in common. */
const LEAST_LIKENESS = 0.97;

/** Texts with nothing in common, so that what their vectors share is the model's own leaning. */
export const SAMPLES = `Invoices are due at the end of the month.
The river floods after the snow melts.
Restart the router and wait for the green light.
She scored twice in the second half.
Knead the dough until it is smooth.
The court dismissed the appeal.
Take one tablet with water before meals.
How do I change my delivery address?
The function returns null for an empty list.
Copper conducts heat better than steel.
The night train leaves from platform four.
New employees get twenty days of leave.
The second movement is in a minor key.
Interest rates rose for the third time.
Cats sleep for most of the day.
The empire fell after a long siege.
Tighten the bolts in a cross pattern.
Thank you so much, that made my week!
这家商店周末不营业。
孩子们在学校学习书法。
Завтра ожидается сильный ветер.
Договор вступает в силу после подписания.`.split("\n");

/** The most that pgvector takes. */
export const MAX_DIMENSIONS = 16_000;

export interface EmbeddingChoice {
  provider?: string;
  model: string;
  dimensions?: number;
}

function isAlike(known: number[], vector: number[]): boolean {
  const head = vector.slice(0, known.length);
  const product = known.reduce((sum, value, index) => sum + value * (head[index] as number), 0);
  return product >= LEAST_LIKENESS * Math.hypot(...known) * Math.hypot(...head);
}

export function choiceOf({ provider, model, dimensions, isShortened }: Embedding): EmbeddingChoice {
  return { provider, model, dimensions: isShortened ? dimensions : undefined };
}

/** Whether their vectors can be compared. */
export function isSameModel(one: Embedding | null, other: Embedding | null): boolean {
  if (one === null || other === null) return one === other;
  return (
    one.model === other.model &&
    one.dimensions === other.dimensions &&
    isAlike(one.probes.query, other.probes.query) &&
    isAlike(one.probes.document, other.probes.document)
  );
}

/** Calls the model, so one that doesn't work is refused before any document waits for it. */
export async function identify(models: Models, choice: EmbeddingChoice, signal: AbortSignal): Promise<Embedding> {
  const query = await models.embed({ ...choice, texts: [PROBE], purpose: "query" }, signal);
  const document = await models.embed({ ...choice, texts: [PROBE, ...SAMPLES], purpose: "document" }, signal);
  const dimensions = query.vectors[0]?.length ?? 0;
  if (dimensions === 0 || dimensions > MAX_DIMENSIONS || dimensions !== (choice.dimensions ?? dimensions)) {
    const wanted = choice.dimensions ?? `1 to ${MAX_DIMENSIONS}`;
    throw new NodeError("knowledge.embedding", `${quote(choice.model)} gave ${dimensions} dimensions, not ${wanted}.`);
  }
  const probeOf = ([vector = []]: number[][]): number[] => quantize(vector.slice(0, PROBE_DIMENSIONS));
  return {
    provider: query.usage.provider,
    model: choice.model,
    dimensions,
    isShortened: choice.dimensions !== undefined,
    probes: { query: probeOf(query.vectors), document: probeOf(document.vectors) },
    centre: centreOf(document.vectors),
  };
}

/** Gives quantized vectors, and only those of the model that the base chose. */
export async function embed(
  models: Models,
  base: { name: string; embedding: Embedding },
  { texts, purpose }: Pick<EmbeddingRequest, "texts" | "purpose">,
  signal: AbortSignal,
): Promise<{ vectors: number[][]; usage: ModelUsage }> {
  const { embedding, name } = base;
  const { vectors, usage } = await models.embed({ ...choiceOf(embedding), texts: [...texts, PROBE], purpose }, signal);
  const fits = vectors.every(({ length }) => length === embedding.dimensions);
  if (!fits || !isAlike(embedding.probes[purpose], vectors[texts.length] ?? [])) {
    throw new NodeError(
      "knowledge.model_changed",
      `The model ${quote(embedding.model)} of the provider ${quote(embedding.provider)} is no longer the one that ` +
        `the knowledge base ${quote(name)} was embedded with. Point the provider back, or call reindexKnowledgeBase.`,
    );
  }
  return { vectors: vectors.slice(0, texts.length).map(quantize), usage };
}
