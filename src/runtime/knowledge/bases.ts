import { z } from "zod";
import { cleanText } from "../../adapters/text/split.js";
import { StepgraphError } from "../../errors/stepgraph-error.js";
import { quote } from "../../graph/diagnostic.js";
import type { Models } from "../../graph/models.js";
import { isDuplicateKey } from "../../store/drivers/errors.js";
import type { Base, BaseCounts, BaseSettings, Embedding } from "../../store/knowledge/bases.js";
import type { KnowledgeStore } from "../../store/knowledge/knowledge-store.js";
import { type Page, type PageRequest, readPage } from "../services/page.js";
import { choiceOf, type EmbeddingChoice, identify, isSameModel, MAX_DIMENSIONS } from "./embedder.js";
import { beginFilling } from "./filling.js";
import { DEFAULT_SIZES } from "./passages.js";
import { missingBase, parseInput, refuse } from "./refusals.js";

export const MIN_PASSAGE_SIZE = 100;
export const MAX_PASSAGE_SIZE = 8000;

const IDENTIFY_TIMEOUT_MS = 60_000;

const NAME = /^(?!\s)[^\p{Cc}\p{Cs}]{1,100}(?<!\s)$/u;

export function isBaseName(text: string): boolean {
  return NAME.test(text);
}

export interface BaseInput {
  name: string;
  description?: string;
  /** The most characters in a passage. */
  passageSize?: number;
  /** The most characters that a passage repeats of the one before. */
  passageOverlap?: number;
  /** Null for full-text search alone. */
  embedding?: EmbeddingChoice | null;
}

const nameSchema = z.string().regex(NAME, "it needs 1 to 100 printable characters, with no space at either end");
const inputSchema = z.strictObject({
  name: nameSchema,
  description: z.string().max(2000).transform(cleanText).optional(),
  passageSize: z.int().min(MIN_PASSAGE_SIZE).max(MAX_PASSAGE_SIZE).optional(),
  passageOverlap: z.int().min(0).optional(),
  embedding: z
    .strictObject({
      provider: z.string().min(1).max(200).optional(),
      model: z.string().min(1).max(200),
      dimensions: z.int().min(1).max(MAX_DIMENSIONS).optional(),
    })
    .nullish(),
});
const changeSchema = inputSchema.partial();

function taken(name: string): StepgraphError {
  return new StepgraphError("CONFLICT", `There is already a knowledge base named ${quote(name)}.`);
}

/** A new size alone keeps the overlap's share of it. */
function settle(input: Partial<BaseInput>, old: Omit<BaseSettings, "embedding">): Omit<BaseSettings, "embedding"> {
  const { name = old.name, description = old.description, passageSize = old.passageSize } = input;
  const { passageOverlap = Math.floor((old.passageOverlap * passageSize) / old.passageSize) } = input;
  if (passageOverlap > passageSize / 2) {
    throw new StepgraphError("BAD_USER_INPUT", `passageOverlap may be half of passageSize (${passageSize}) at most.`);
  }
  return { name, description, passageSize, passageOverlap };
}

export class Bases {
  constructor(
    private readonly store: KnowledgeStore,
    private readonly modelsOf: (tenant: string) => Models,
    private readonly onWork: () => void,
  ) {}

  async find(tenant: string, name: string): Promise<Base | undefined> {
    return isBaseName(name) ? (await this.store.bases.named(tenant, [name]))[0] : undefined;
  }

  async get(tenant: string, name: string): Promise<Base> {
    return (await this.find(tenant, name)) ?? refuse(missingBase(name));
  }

  list(tenant: string, request: PageRequest): Promise<Page<Base>> {
    return readPage(request, {
      kind: "knowledgeBase",
      keyOf: ({ name }) => name,
      isKey: isBaseName,
      read: (limit, after) => this.store.bases.list(tenant, limit, after),
    });
  }

  countsOf({ id }: Base): Promise<BaseCounts> {
    return this.store.bases.countsOf(id);
  }

  /** Why a base that has a model is searched by its words alone, as after a move. Null if all is well. */
  async vectorProblemOf({ embedding }: Base): Promise<string | null> {
    const support = embedding && (await this.store.pgvector.recent());
    return support && "problem" in support ? `Its vectors are not searched: ${support.problem}.` : null;
  }

  async create(tenant: string, given: BaseInput): Promise<Base> {
    const input = parseInput(inputSchema, given);
    const settings = settle(input, { name: input.name, description: "", ...DEFAULT_SIZES });
    const embedding = await this.identify(tenant, input.embedding ?? null);
    return (await this.store.bases.create(tenant, { ...settings, embedding })) ?? refuse(taken(input.name));
  }

  /** What is left out stays. Other sizes or another model have every document indexed anew. */
  async update(tenant: string, name: string, given: Partial<BaseInput>): Promise<Base> {
    const input = parseInput(changeSchema, given);
    const base = await this.get(tenant, name);
    const settings = settle(input, base);
    const embedding = input.embedding === undefined ? base.embedding : await this.identify(tenant, input.embedding);
    const isResized = settings.passageSize !== base.passageSize || settings.passageOverlap !== base.passageOverlap;
    return this.change(base, { ...settings, embedding }, isResized);
  }

  /** Indexes every document anew, with whatever model now answers to the base's model's name. */
  async reindex(tenant: string, name: string): Promise<Base> {
    const base = await this.get(tenant, name);
    const embedding = await this.identify(tenant, base.embedding && choiceOf(base.embedding));
    return this.change(base, { ...base, embedding }, true);
  }

  /** Has searches wait for a folder's files, unless it has had them before. Call the result once they are stored. */
  beginFilling(base: Base): Promise<() => Promise<void>> {
    return beginFilling(this.store.filling, base);
  }

  /** Whether there was one. */
  async delete(tenant: string, name: string): Promise<boolean> {
    const base = await this.find(tenant, name);
    if (base === undefined) return false;
    await this.store.bases.delete(base.id);
    this.onWork();
    return true;
  }

  private async change(base: Base, settings: BaseSettings, splitsAnew: boolean): Promise<Base> {
    const changesSpace = !isSameModel(base.embedding, settings.embedding);
    const centre = changesSpace ? undefined : base.embedding?.centre;
    const embedding = settings.embedding && { ...settings.embedding, centre: centre ?? settings.embedding.centre };
    const changed = await this.store.bases
      .change(base, { ...settings, embedding, changesSpace, reindexes: changesSpace || splitsAnew })
      .catch((error: unknown) => refuse(isDuplicateKey(error) ? taken(settings.name) : error));
    if (changed === undefined) {
      throw new StepgraphError("CONFLICT", `The knowledge base ${quote(base.name)} was changed meanwhile. Try again.`);
    }
    this.onWork();
    return changed;
  }

  private async identify(tenant: string, choice: EmbeddingChoice | null): Promise<Embedding | null> {
    if (choice === null) return null;
    const support = await this.store.pgvector.check();
    if ("problem" in support) {
      const message = `An embedding model cannot be used: ${support.problem}, or leave the model out for full-text search.`;
      throw new StepgraphError("BAD_USER_INPUT", message);
    }
    const signal = AbortSignal.timeout(IDENTIFY_TIMEOUT_MS);
    return identify(this.modelsOf(tenant), choice, signal).catch((error: unknown) =>
      refuse(
        signal.aborted ? new StepgraphError("UNAVAILABLE", `${quote(choice.model)} did not answer in time.`) : error,
      ),
    );
  }
}
