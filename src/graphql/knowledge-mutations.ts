import { FORMATS } from "../adapters/formats/formats.js";
import { type BaseInput, MAX_PASSAGE_SIZE, MIN_PASSAGE_SIZE } from "../runtime/knowledge/bases.js";
import type { DocumentInput } from "../runtime/knowledge/documents.js";
import { DEFAULT_SIZES } from "../runtime/knowledge/passages.js";
import { builder } from "./builder.js";
import { BaseType, DocumentType } from "./knowledge-base.js";
import { withoutNulls } from "./without-nulls.js";

const EmbeddingInput = builder.inputType("WorkflowKnowledgeEmbeddingInput", {
  description: "An embedding model. It is called at once, and refused if it doesn't work.",
  fields: (t) => ({
    provider: t.string({ description: "The provider's name; the default provider if left out." }),
    model: t.string({ description: "The model's name there.", required: true }),
    dimensions: t.int({ description: "For a model that can shorten its vectors." }),
  }),
});

const SIZE = `The most characters in a passage, from ${MIN_PASSAGE_SIZE} to ${MAX_PASSAGE_SIZE}`;
const OVERLAP = "The most that a passage repeats of the one before, up to half the size";

const CreateInput = builder.inputType("CreateKnowledgeBaseInput", {
  description: "A new knowledge base.",
  fields: (t) => ({
    name: t.string({ description: "Nodes and mutations name it by this.", required: true }),
    description: t.string({ description: "What it holds." }),
    passageSize: t.int({ description: `${SIZE}; ${DEFAULT_SIZES.passageSize} by default.` }),
    passageOverlap: t.int({ description: `${OVERLAP}; 15% of it by default.` }),
    embedding: t.field({ description: "Adds search by meaning, which needs pgvector.", type: EmbeddingInput }),
  }),
});

const UpdateInput = builder.inputType("UpdateKnowledgeBaseInput", {
  description: "Changes to a knowledge base. What is left out stays.",
  fields: (t) => ({
    name: t.string({ description: "Its new name. Nodes that use the old one fail." }),
    description: t.string({ description: "What it holds." }),
    passageSize: t.int({ description: `${SIZE}.` }),
    passageOverlap: t.int({ description: `${OVERLAP}; by default it keeps its share.` }),
    embedding: t.field({ description: "Another model, or null for none.", type: EmbeddingInput }),
  }),
});

const ReadingInput = builder.inputType("WorkflowKnowledgeReadingInput", {
  description: "How to read a file, as a `parse` node would.",
  fields: (t) => ({
    format: t.string({ description: `One of ${FORMATS.join(", ")}. By default the file's name or type shows it.` }),
    encoding: t.string({ description: "That of a text file, such as `windows-1252`. By default UTF-8." }),
    separator: t.string({ description: "CSV: by default the comma, semicolon, tab or bar that fits." }),
    headerRow: t.int({ description: "A table's header row, from 1; 0 for none. By default it is found." }),
  }),
});

const PutInput = builder.inputType("PutKnowledgeDocumentInput", {
  description: "A document, with either `text` or `file`.",
  fields: (t) => ({
    base: t.string({ description: "The base's name.", required: true }),
    key: t.string({ description: "A document with the same key is replaced. By default the name." }),
    name: t.string({ description: "What a citation shows. By default the file's name, or the key." }),
    text: t.string({ description: "Plain text or Markdown." }),
    file: t.field({ description: "A stored file's reference, as `POST /files` gives it.", type: "JSON" }),
    reading: t.field({ description: "For a file that the defaults don't fit.", type: ReadingInput }),
    metadata: t.field({ description: "An object, which passages carry and searches can filter by.", type: "JSON" }),
  }),
});

/** Null takes the model away, and means nothing elsewhere. */
function toBaseInput({ embedding, ...rest }: typeof UpdateInput.$inferInput): Partial<BaseInput> {
  return { ...withoutNulls(rest), embedding: embedding && withoutNulls(embedding) };
}

const NAME = { description: "The base's name.", required: true } as const;

builder.mutationFields((t) => ({
  createKnowledgeBase: t.field({
    description: "Creates an empty knowledge base. A name that is taken is refused with CONFLICT.",
    type: BaseType,
    args: { input: t.arg({ description: "Its settings.", type: CreateInput, required: true }) },
    resolve: (_, { input }, { runtime, caller }) =>
      runtime.knowledge.bases.create(caller.tenant, { ...toBaseInput(input), name: input.name }),
  }),
  updateKnowledgeBase: t.field({
    description: "Changes a base. Other sizes or another model have all its documents indexed anew.",
    type: BaseType,
    args: {
      name: t.arg.string(NAME),
      input: t.arg({ description: "The changes.", type: UpdateInput, required: true }),
    },
    resolve: (_, { name, input }, { runtime, caller }) =>
      runtime.knowledge.bases.update(caller.tenant, name, toBaseInput(input)),
  }),
  reindexKnowledgeBase: t.field({
    description: "Indexes all its documents anew, with whatever model now answers to its model's name.",
    type: BaseType,
    args: { name: t.arg.string(NAME) },
    resolve: (_, { name }, { runtime, caller }) => runtime.knowledge.bases.reindex(caller.tenant, name),
  }),
  deleteKnowledgeBase: t.boolean({
    description: "Deletes a base with its documents, and answers whether there was one.",
    args: { name: t.arg.string(NAME) },
    resolve: (_, { name }, { runtime, caller }) => runtime.knowledge.bases.delete(caller.tenant, name),
  }),
}));

builder.mutationFields((t) => ({
  putKnowledgeDocument: t.field({
    description:
      "Adds or replaces a document, and answers before it is indexed. Unchanged content is not indexed again.",
    type: DocumentType,
    args: { input: t.arg({ description: "The document.", type: PutInput, required: true }) },
    async resolve(_, { input: { base, reading, ...rest } }, { runtime: { knowledge }, caller }) {
      const document = { ...withoutNulls(rest), reading: reading ? withoutNulls(reading) : undefined };
      return knowledge.documents.put(await knowledge.bases.get(caller.tenant, base), document as DocumentInput);
    },
  }),
  deleteKnowledgeDocument: t.boolean({
    description: "Deletes a document, and answers whether there was one. No later search finds it.",
    args: { base: t.arg.string(NAME), key: t.arg.string({ description: "The document's key.", required: true }) },
    resolve: async (_, { base, key }, { runtime: { knowledge }, caller }) =>
      knowledge.documents.delete(await knowledge.bases.get(caller.tenant, base), key),
  }),
  retryKnowledgeDocuments: t.int({
    description: "Has FAILED documents go on where they stopped, and answers how many.",
    args: { base: t.arg.string(NAME), key: t.arg.string({ description: "One document's key; all if left out." }) },
    resolve: async (_, { base, key }, { runtime: { knowledge }, caller }) =>
      knowledge.documents.retry(await knowledge.bases.get(caller.tenant, base), key ?? undefined),
  }),
}));
