import type { Base, BaseCounts, Embedding } from "../store/knowledge/bases.js";
import type { DocumentStatus, IndexingError, KnowledgeDocument } from "../store/knowledge/documents.js";
import { builder } from "./builder.js";
import { connectionOf, pageArgs } from "./connection.js";
import { describedEnum } from "./enums.js";

const StatusType = describedEnum<DocumentStatus>("WorkflowKnowledgeDocumentStatus", "How far a document is indexed.", {
  PENDING: "It waits for its turn. If it replaces a document, searches still find that.",
  INDEXING: "It is being indexed, or waits for another try.",
  READY: "Searches find it.",
  FAILED: "It could not be indexed; `error` says why. If it replaces a document, searches still find that.",
});

const ErrorType = builder.objectRef<IndexingError>("WorkflowKnowledgeIndexingError").implement({
  description: "Why a document could not be indexed.",
  fields: (t) => ({
    code: t.exposeString("code", { description: "A stable code, such as `parse.invalid`." }),
    message: t.exposeString("message", { description: "What is wrong, and how to mend it." }),
  }),
});

export const DocumentType = builder.objectRef<KnowledgeDocument>("WorkflowKnowledgeDocument").implement({
  description: "A document of a knowledge base, as it was last put.",
  fields: (t) => ({
    id: t.exposeID("id", { description: "It stays the same when the document is replaced." }),
    key: t.exposeString("key", { description: "Names it within its base." }),
    name: t.exposeString("name", { description: "What a citation shows." }),
    metadata: t.expose("metadata", { description: "An object, which searches can filter by.", type: "JSON" }),
    status: t.expose("status", { description: "How far it is indexed.", type: StatusType }),
    passagesDone: t.exposeInt("passagesDone", { description: "How many of its passages are indexed." }),
    passagesTotal: t.exposeInt("passagesTotal", {
      description: "How many it has; null until it is split.",
      nullable: true,
    }),
    error: t.expose("error", {
      description: "Why it failed, or why it waits for another try.",
      type: ErrorType,
      nullable: true,
    }),
    text: t.string({
      description: "Its whole text; null until its file has been read.",
      nullable: true,
      resolve: (document, _, { runtime }) => runtime.knowledge.documents.textOf(document),
    }),
    createdAt: t.expose("createdAt", { description: "When it was first put.", type: "DateTime" }),
    updatedAt: t.expose("updatedAt", { description: "When it was last put with a change.", type: "DateTime" }),
  }),
});

const DocumentConnectionType = connectionOf(DocumentType);

const EmbeddingType = builder.objectRef<Embedding>("WorkflowKnowledgeEmbedding").implement({
  description: "The model that embeds a base's passages and queries.",
  fields: (t) => ({
    provider: t.exposeString("provider", { description: "The provider's name." }),
    model: t.exposeString("model", { description: "The model's name there." }),
    dimensions: t.exposeInt("dimensions", { description: "The length of its vectors." }),
  }),
});

const CountsType = builder.objectRef<BaseCounts>("WorkflowKnowledgeCounts").implement({
  description: "What a knowledge base holds.",
  fields: (t) => ({
    documents: t.exposeInt("documents", { description: "All its documents." }),
    unfinished: t.exposeInt("unfinished", { description: "Those that are PENDING or INDEXING." }),
    failed: t.exposeInt("failed", { description: "Those that are FAILED." }),
    passages: t.exposeInt("passages", { description: "The passages that searches can find." }),
  }),
});

export const BaseType = builder.objectRef<Base>("WorkflowKnowledgeBase").implement({
  description: "Documents, split into passages that can be searched.",
  fields: (t) => ({
    id: t.exposeID("id", { description: "It stays the same when the base is renamed." }),
    name: t.exposeString("name", { description: "Nodes and mutations name it by this." }),
    description: t.exposeString("description", { description: "What it holds." }),
    passageSize: t.exposeInt("passageSize", { description: "The most characters in a passage." }),
    passageOverlap: t.exposeInt("passageOverlap", {
      description: "The most that a passage repeats of the one before.",
    }),
    embedding: t.expose("embedding", {
      description: "Null for full-text search alone.",
      type: EmbeddingType,
      nullable: true,
    }),
    warning: t.string({
      description: "Why it is searched by its words alone though it has a model; null if all is well.",
      nullable: true,
      resolve: (base, _, { runtime }) => runtime.knowledge.bases.vectorProblemOf(base),
    }),
    counts: t.field({
      description: "How much it holds, and how much is yet to be indexed.",
      type: CountsType,
      resolve: (base, _, { runtime }) => runtime.knowledge.bases.countsOf(base),
    }),
    document: t.field({
      description: "One document; null if there is none with that key.",
      type: DocumentType,
      nullable: true,
      args: { key: t.arg.string({ description: "The document's key.", required: true }) },
      resolve: (base, { key }, { runtime }) => runtime.knowledge.documents.find(base, key),
    }),
    documents: t.field({
      description: "Its documents, by key.",
      type: DocumentConnectionType,
      args: { ...pageArgs, status: t.arg({ description: "Only those with this status.", type: StatusType }) },
      resolve: (base, request, { runtime }) => runtime.knowledge.documents.list(base, request),
    }),
    createdAt: t.expose("createdAt", { description: "When it was created.", type: "DateTime" }),
    updatedAt: t.expose("updatedAt", { description: "When its settings last changed.", type: "DateTime" }),
  }),
});
