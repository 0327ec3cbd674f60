import {
  bigint,
  boolean,
  customType,
  foreignKey,
  index,
  integer,
  primaryKey,
  sql,
  text,
  uniqueIndex,
  uuid,
} from "../drizzle.js";
import { instant, schema } from "../schema.js";

// No column has a type of pgvector's, so the tables are the same with and without it.

const bytea = customType<{ data: Buffer }>({ dataType: () => "bytea" });
const smallint = customType<{ data: number }>({ dataType: () => "smallint" });

export const DOCUMENT_STATUSES = ["PENDING", "INDEXING", "READY", "FAILED"] as const;

export const knowledgeBases = schema.table(
  "knowledge_bases",
  {
    id: uuid("id").primaryKey(),
    createdAt: instant("created_at").notNull(),
    updatedAt: instant("updated_at").notNull(),
    /** Set from a folder's first loading until that is indexed. It lies ahead while files are still being stored. */
    fillingUntil: instant("filling_until"),
    passageSize: integer("passage_size").notNull(),
    passageOverlap: integer("passage_overlap").notNull(),
    /** Rises whenever all its documents must be indexed anew. */
    generation: integer("generation").notNull().default(0),
    /** Rises with each change of its model. Vectors are compared only within one space. */
    space: integer("space").notNull().default(0),
    /** Its passages are numbered, and no number is used twice. */
    nextPassage: integer("next_passage").notNull().default(0),
    /** The passages that were removed since its segments were last checked for them. */
    removed: integer("removed").notNull().default(0),
    tenant: text("tenant").notNull(),
    name: text("name").notNull(),
    description: text("description").notNull(),
    embedding: text("embedding"),
  },
  (table) => [uniqueIndex("knowledge_bases_by_name").on(table.tenant, table.name)],
);

/** A document as it was last put, how far that is indexed (`draft`), and what searches see of it (`served`). */
export const knowledgeDocuments = schema.table(
  "knowledge_documents",
  {
    id: uuid("id").primaryKey(),
    baseId: uuid("base_id").notNull(),
    /** Fences the indexer: only the holder writes, and whatever outdates its work clears this. */
    lease: uuid("lease"),
    /** When an indexer may take it: at once, after a back-off, or when the lease runs out. Null if there is no work. */
    dueAt: instant("due_at"),
    createdAt: instant("created_at").notNull(),
    updatedAt: instant("updated_at").notNull(),
    /** The tries since it last made progress. */
    attempts: integer("attempts").notNull().default(0),
    done: integer("done").notNull().default(0),
    total: integer("total"),
    /** Ranges of passage numbers, each without its `to`. */
    draftFrom: integer("draft_from").notNull().default(0),
    draftTo: integer("draft_to").notNull().default(0),
    servedFrom: integer("served_from").notNull().default(0),
    servedTo: integer("served_to").notNull().default(0),
    /** Whether it stands for a file of `--load`. */
    isLoaded: boolean("is_loaded").notNull(),
    status: text("status", { enum: DOCUMENT_STATUSES }).notNull(),
    tenant: text("tenant").notNull(),
    key: text("key").notNull(),
    name: text("name").notNull(),
    digest: text("digest").notNull(),
    metadata: text("metadata").notNull(),
    /** A digest of each key and value of the metadata that a filter can ask for. */
    facets: text("facets").array().notNull(),
    servedName: text("served_name"),
    servedDigest: text("served_digest"),
    servedMetadata: text("served_metadata"),
    servedFacets: text("served_facets").array(),
    error: text("error"),
    /** A file's reference, and how to read it. */
    file: text("file"),
    /** Null until the file has been read. */
    content: text("content"),
    /** Where the draft's passages lie, so that any process goes on with the same ones. */
    outline: text("outline"),
  },
  (table) => [
    uniqueIndex("knowledge_documents_by_key").on(table.baseId, table.key),
    index("knowledge_documents_due").on(table.tenant, table.dueAt).where(sql`due_at is not null`),
    index("knowledge_documents_by_facet").using("gin", table.servedFacets).with({ fastupdate: "off" }),
    foreignKey({
      name: "knowledge_documents_base",
      columns: [table.baseId],
      foreignColumns: [knowledgeBases.id],
    }).onDelete("cascade"),
  ],
);

/** Never updated. A passage counts only while its number is in its document's served range. */
export const knowledgePassages = schema.table(
  "knowledge_passages",
  {
    baseId: uuid("base_id").notNull(),
    documentId: uuid("document_id").notNull(),
    number: integer("number").notNull(),
    start: integer("start").notNull(),
    heading: text("heading").notNull(),
    text: text("text").notNull(),
    weights: bytea("weights").notNull(),
    sketch: bytea("sketch").notNull(),
  },
  (table) => [primaryKey({ name: "knowledge_passages_pkey", columns: [table.baseId, table.number] })],
);

export const knowledgeVectors = schema.table(
  "knowledge_vectors",
  {
    baseId: uuid("base_id").notNull(),
    number: integer("number").notNull(),
    space: integer("space").notNull(),
    vector: smallint("vector").array().notNull(),
  },
  (table) => [primaryKey({ name: "knowledge_vectors_pkey", columns: [table.baseId, table.number] })],
);

/** The index of some of a base's passages. Its content never changes: segments are merged into new ones. */
export const knowledgeSegments = schema.table(
  "knowledge_segments",
  {
    id: uuid("id").primaryKey(),
    baseId: uuid("base_id").notNull(),
    space: integer("space").notNull(),
    size: integer("size").notNull(),
    /** Whether many of its passages are gone. */
    isStale: boolean("is_stale").notNull().default(false),
    members: integer("members").array().notNull(),
    sketches: bytea("sketches").notNull(),
  },
  (table) => [
    index("knowledge_segments_by_base").on(table.baseId),
    foreignKey({
      name: "knowledge_segments_base",
      columns: [table.baseId],
      foreignColumns: [knowledgeBases.id],
    }).onDelete("cascade"),
  ],
);

export const knowledgePages = schema.table(
  "knowledge_pages",
  {
    segmentId: uuid("segment_id").notNull(),
    lastTerm: bigint("last_term", { mode: "number" }).notNull(),
    bytes: bytea("bytes").notNull(),
  },
  (table) => [
    primaryKey({ name: "knowledge_pages_pkey", columns: [table.segmentId, table.lastTerm] }),
    foreignKey({
      name: "knowledge_pages_segment",
      columns: [table.segmentId],
      foreignColumns: [knowledgeSegments.id],
    }).onDelete("cascade"),
  ],
);

/** Ranges of passages that no longer count, and are yet to be deleted. */
export const knowledgeSweeps = schema.table(
  "knowledge_sweeps",
  {
    baseId: uuid("base_id").notNull(),
    first: integer("first").notNull(),
    beyond: integer("beyond").notNull(),
  },
  (table) => [primaryKey({ name: "knowledge_sweeps_pkey", columns: [table.baseId, table.first, table.beyond] })],
);
