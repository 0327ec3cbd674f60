import { z } from "zod";
import type { Passage } from "../graph/knowledge.js";
import type { BaseInput } from "../runtime/knowledge/bases.js";
import type { DocumentInput } from "../runtime/knowledge/documents.js";
import type { SearchInput } from "../runtime/knowledge/knowledge-service.js";
import type { Runtime } from "../runtime/runtime.js";
import { DEFAULT_TENANT } from "../runtime/tenants.js";
import type { Base, BaseCounts } from "../store/knowledge/bases.js";
import type { DocumentStatus, KnowledgeDocument } from "../store/knowledge/documents.js";
import { DOCUMENT_STATUSES } from "../store/tables/knowledge.js";
import type { Access } from "./access.js";
import { checked, copied } from "./arguments.js";

export type {
  BaseInput as KnowledgeBaseInput,
  DocumentInput as KnowledgeDocumentInput,
  KnowledgeDocument,
  Passage as KnowledgePassage,
  SearchInput as KnowledgeSearch,
};

export interface KnowledgeBase {
  id: string;
  name: string;
  description: string;
  passageSize: number;
  passageOverlap: number;
  embedding: { provider: string; model: string; dimensions: number } | null;
  /** Why it is searched by its words alone though it has a model. */
  warning: string | null;
  counts: BaseCounts;
  createdAt: Date;
  updatedAt: Date;
}

/** A base is named by its name, and a document by its key. */
export interface KnowledgeCalls {
  createBase(input: BaseInput): Promise<KnowledgeBase>;
  /** What is left out stays. Other sizes or another model have every document indexed anew. */
  updateBase(base: string, changes: Partial<BaseInput>): Promise<KnowledgeBase>;
  /** Indexes every document anew, with whatever model now answers to its model's name. */
  reindexBase(base: string): Promise<KnowledgeBase>;
  /** Whether there was one. */
  deleteBase(base: string): Promise<boolean>;
  getBase(base: string): Promise<KnowledgeBase | null>;
  /** By name. */
  listBases(): AsyncIterable<KnowledgeBase>;
  /** Adds or replaces it, and resolves before it is indexed. Unchanged content is not indexed again. */
  putDocument(base: string, input: DocumentInput): Promise<KnowledgeDocument>;
  /** Whether there was one. No later search finds it. */
  deleteDocument(base: string, key: string): Promise<boolean>;
  /** Has the failed documents, or the one with that key, go on. Gives their number. */
  retryDocuments(base: string, key?: string): Promise<number>;
  getDocument(base: string, key: string): Promise<KnowledgeDocument | null>;
  /** What a passage's `start` and `end` refer to. Null until its file has been read. */
  documentText(base: string, key: string): Promise<string | null>;
  /** By key. */
  listDocuments(base: string, options?: { status?: DocumentStatus }): AsyncIterable<KnowledgeDocument>;
  /** The best first. */
  search(input: SearchInput): Promise<Passage[]>;
}

type Knowledge = Runtime["knowledge"];

const listOptions = z.strictObject({ status: z.enum(DOCUMENT_STATUSES).optional() });
const nameOf = (base: string): string => checked(z.string(), base, "base");
const keyOf = (key: string): string => checked(z.string(), key, "key");

async function toBase(base: Base, { bases }: Knowledge): Promise<KnowledgeBase> {
  const { id, name, description, passageSize, passageOverlap, embedding: used, createdAt, updatedAt } = base;
  const embedding = used && { provider: used.provider, model: used.model, dimensions: used.dimensions };
  const [counts, warning] = await Promise.all([bases.countsOf(base), bases.vectorProblemOf(base)]);
  const settings = { name, description, passageSize, passageOverlap, embedding };
  return { id, ...settings, warning, counts: { ...counts }, createdAt, updatedAt };
}

export function knowledgeCalls(access: Access): KnowledgeCalls {
  const change = (act: (bases: Knowledge["bases"]) => Promise<Base>): Promise<KnowledgeBase> =>
    access.call(async ({ knowledge }) => toBase(await act(knowledge.bases), knowledge));
  const inBase = <Result>(
    name: string,
    act: (documents: Knowledge["documents"], base: Base) => Promise<Result>,
  ): Promise<Result> =>
    access.call(async ({ knowledge }) =>
      act(knowledge.documents, await knowledge.bases.get(DEFAULT_TENANT, nameOf(name))),
    );

  return {
    createBase: (input) => change((bases) => bases.create(DEFAULT_TENANT, input)),
    updateBase: (name, changes) => change((bases) => bases.update(DEFAULT_TENANT, nameOf(name), changes)),
    reindexBase: (name) => change((bases) => bases.reindex(DEFAULT_TENANT, nameOf(name))),
    deleteBase: (name) => access.call(({ knowledge }) => knowledge.bases.delete(DEFAULT_TENANT, nameOf(name))),
    getBase: (name) =>
      access.call(async ({ knowledge }) => {
        const base = await knowledge.bases.find(DEFAULT_TENANT, nameOf(name));
        return base ? toBase(base, knowledge) : null;
      }),
    listBases: () =>
      access.list(
        ({ knowledge }, after) => knowledge.bases.list(DEFAULT_TENANT, { after }),
        (base, { knowledge }) => toBase(base, knowledge),
      ),
    async putDocument(name, input): Promise<KnowledgeDocument> {
      const own = { ...input, metadata: copied(input?.metadata ?? {}, "metadata") } as DocumentInput;
      return inBase(name, (documents, base) => documents.put(base, own));
    },
    deleteDocument: (name, key) => inBase(name, (documents, base) => documents.delete(base, keyOf(key))),
    retryDocuments: (name, key) =>
      inBase(name, (documents, base) => documents.retry(base, key === undefined ? key : keyOf(key))),
    getDocument: (name, key) =>
      inBase(name, async (documents, base) => (await documents.find(base, keyOf(key))) ?? null),
    documentText: (name, key) =>
      inBase(name, async (documents, base) => {
        const document = await documents.find(base, keyOf(key));
        return document ? documents.textOf(document) : null;
      }),
    listDocuments: (name, options = {}) =>
      access.list(
        (_, after) =>
          inBase(name, (documents, base) => documents.list(base, { ...checked(listOptions, options), after })),
        (document) => document,
      ),
    search: (input) => access.call(({ knowledge }) => knowledge.search(DEFAULT_TENANT, input)),
  };
}
