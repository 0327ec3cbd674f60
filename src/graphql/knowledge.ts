import "./knowledge-mutations.js";
import { DEFAULT_PASSAGES, KNOWLEDGE_LIMITS, type MetadataFilter, type Passage } from "../graph/knowledge.js";
import { builder } from "./builder.js";
import { connectionOf, pageArgs } from "./connection.js";
import { BaseType } from "./knowledge-base.js";
import { withoutNulls } from "./without-nulls.js";

const SourceType = builder.objectRef<Passage["source"]>("WorkflowKnowledgeSource").implement({
  description: "The document that a passage is of.",
  fields: (t) => ({
    base: t.exposeString("base", { description: "The name of its base." }),
    documentId: t.exposeID("documentId", { description: "The document's id." }),
    key: t.exposeString("key", { description: "The document's key." }),
    name: t.exposeString("name", { description: "The document's name." }),
    metadata: t.expose("metadata", { description: "The document's metadata.", type: "JSON" }),
  }),
});

const PassageType = builder.objectRef<Passage>("WorkflowKnowledgePassage").implement({
  description: "A passage that a search found.",
  fields: (t) => ({
    text: t.exposeString("text", { description: "As it stands in the document." }),
    score: t.exposeFloat("score", { description: "How well it fits the query, from 0 to 1." }),
    heading: t.exposeString("heading", { description: "The headings above it, as in `Returns > Refunds`." }),
    index: t.exposeInt("index", { description: "Its place among the document's passages, from 0." }),
    start: t.exposeInt("start", { description: "Where it begins in the document's `text`, in UTF-16 code units." }),
    end: t.exposeInt("end", { description: "Where it ends there." }),
    source: t.expose("source", { description: "Its document.", type: SourceType }),
  }),
});

const SearchInput = builder.inputType("SearchKnowledgeInput", {
  description: "A search of knowledge bases.",
  fields: (t) => ({
    bases: t.stringList({ description: "Their names.", required: true }),
    query: t.string({ description: "A question, or words to look for.", required: true }),
    limit: t.int({
      description: `How many passages: ${DEFAULT_PASSAGES} by default, ${KNOWLEDGE_LIMITS.passagesPerSearch} at most.`,
    }),
    minScore: t.float({ description: "Leaves out the passages that score less." }),
    filter: t.field({
      description: "Metadata that a document must have: a value, or a list to choose from, by key.",
      type: "JSON",
    }),
  }),
});

const BaseConnectionType = connectionOf(BaseType);

builder.queryFields((t) => ({
  knowledgeBase: t.field({
    description: "One knowledge base; null if there is none with that name.",
    type: BaseType,
    nullable: true,
    args: { name: t.arg.string({ description: "The base's name.", required: true }) },
    resolve: (_, { name }, { runtime, caller }) => runtime.knowledge.bases.find(caller.tenant, name),
  }),
  knowledgeBases: t.field({
    description: "The knowledge bases, by name.",
    type: BaseConnectionType,
    args: pageArgs,
    resolve: (_, page, { runtime, caller }) => runtime.knowledge.bases.list(caller.tenant, page),
  }),
  searchKnowledge: t.field({
    description: "The passages that fit a query, the best first.",
    type: [PassageType],
    args: { input: t.arg({ description: "What to look for, and where.", type: SearchInput, required: true }) },
    resolve(_, { input }, { runtime, caller }) {
      const { filter, ...search } = withoutNulls(input);
      return runtime.knowledge.search(caller.tenant, { ...search, filter: filter as MetadataFilter | undefined });
    },
  }),
}));
