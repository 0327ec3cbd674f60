import type { Database } from "../database.js";
import { BaseStore } from "./bases.js";
import { DocumentStore } from "./documents.js";
import { FillingStore } from "./filling.js";
import { JobStore } from "./jobs.js";
import { Lookups } from "./lookups.js";
import { Pgvector } from "./pgvector.js";
import { SegmentStore } from "./segments.js";

export interface KnowledgeStore {
  bases: BaseStore;
  documents: DocumentStore;
  filling: FillingStore;
  jobs: JobStore;
  segments: SegmentStore;
  pgvector: Pgvector;
  /** All the reads see one moment. Or a document that is replaced between two of them would be found in neither form. */
  lookUp<Result>(read: (lookups: Lookups) => Promise<Result>): Promise<Result>;
}

export function createKnowledgeStore(database: Database): KnowledgeStore {
  return {
    bases: new BaseStore(database),
    documents: new DocumentStore(database),
    filling: new FillingStore(database),
    jobs: new JobStore(database),
    segments: new SegmentStore(database),
    pgvector: new Pgvector(database),
    lookUp: (read) =>
      database.orm.transaction((transaction) => read(new Lookups(transaction)), { isolationLevel: "repeatable read" }),
  };
}
