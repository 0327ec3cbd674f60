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
  lookups: Lookups;
  pgvector: Pgvector;
}

export function createKnowledgeStore(database: Database): KnowledgeStore {
  return {
    bases: new BaseStore(database),
    documents: new DocumentStore(database),
    filling: new FillingStore(database),
    jobs: new JobStore(database),
    segments: new SegmentStore(database),
    lookups: new Lookups(database),
    pgvector: new Pgvector(database),
  };
}
