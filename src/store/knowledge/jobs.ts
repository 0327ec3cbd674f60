import type { SQL } from "drizzle-orm";
import type { Database } from "../database.js";
import { sql } from "../drizzle.js";
import { newId } from "../ids.js";
import { arrayOf, rowsOf } from "../rows.js";
import {
  knowledgeDocuments as documents,
  knowledgeBases,
  knowledgePassages,
  knowledgeSweeps,
  knowledgeVectors,
} from "../tables/knowledge.js";
import type { IndexingError } from "./documents.js";
import { inMs, recordsOf, sweepLater } from "./rows.js";
import { insertSegment, type NewSegment } from "./segments.js";

/** A document that a dead indexer held is free again after this long. */
export const LEASE_MS = 15_000;

/** A document in the hands of one indexer. */
export interface Job {
  id: string;
  lease: string;
  tenant: string;
  baseId: string;
  attempts: number;
  done: number;
  draftFrom: number;
  file: string | null;
  content: string | null;
  outline: string | null;
}

export interface NewPassage {
  number: number;
  start: number;
  heading: string;
  text: string;
  weights: Buffer;
  /** Empty without a vector. */
  sketch: Buffer;
  vector?: number[];
}

/** Whose documents an indexer leaves alone for now. */
export interface Exclusions {
  tenants: string[];
  baseIds: string[];
}

function held({ id, lease }: Job): SQL {
  return sql`id = ${id} and lease = ${lease}`;
}

/** The tenants that have documents queued. It skips from one to the next, so a long queue costs no more. */
function waitingTenants({ tenants }: Exclusions): SQL {
  const firstOf = (condition: SQL): SQL =>
    sql`(select tenant from ${documents} where due_at is not null and ${condition} order by tenant limit 1)`;
  return sql`
    with recursive queue(owner) as (
      select ${firstOf(sql`true`)} union all select ${firstOf(sql`tenant > owner`)} from queue where owner is not null
    )
    select owner from queue
    where owner is not null and owner not in (select json_array_elements_text(${JSON.stringify(tenants)}::text::json))`;
}

/** The queue of one of the `waitingTenants`. */
function queueOfOwner({ baseIds }: Exclusions): SQL {
  return sql`${documents} where tenant = owner and due_at is not null and base_id <> all(${arrayOf(baseIds, "uuid")})`;
}

/** Each write is one statement under the job's lease, and tells whether that still held. */
export class JobStore {
  constructor(private readonly database: Database) {}

  /** `dueInMs` is null if no document waits. */
  async outlook(exclusions: Exclusions): Promise<{ dueInMs: number | null; hasSweeps: boolean }> {
    const [row] = await rowsOf<{ dueInMs: number | null; hasSweeps: boolean }>(
      this.database.orm,
      sql`
        select extract(epoch from min(due_at) - now())::float8 * 1000 as "dueInMs",
          exists (select from ${knowledgeSweeps}) as "hasSweeps"
        from (${waitingTenants(exclusions)}) as tenants,
          lateral (select due_at from ${queueOfOwner(exclusions)} order by due_at limit 1) as head`,
    );
    return row ?? { dueInMs: null, hasSweeps: false };
  }

  /** For the only process on a database: whoever held a lease is dead. */
  async freeAll(): Promise<void> {
    await this.database.orm.execute(
      sql`update ${documents} set lease = null, due_at = now() where due_at is not null and lease is not null`,
    );
  }

  /** The longest-waiting document of the next tenant that has any, going round from `afterTenant`. */
  async claim(afterTenant: string, exclusions: Exclusions): Promise<Job | undefined> {
    const next = sql`
      select id from (${waitingTenants(exclusions)} order by owner <= ${afterTenant}, owner) as tenants, lateral (
        select id from ${queueOfOwner(exclusions)} and due_at <= now() order by due_at limit 1 for update skip locked
      ) as head limit 1`;
    const [job] = await rowsOf<Job>(
      this.database.orm,
      sql`
        update ${documents}
        set lease = ${newId()}, due_at = ${inMs(LEASE_MS)}, status = 'INDEXING', attempts = attempts + 1
        where id = (${next})
        returning id, lease, tenant, base_id as "baseId", attempts, done, draft_from as "draftFrom", file, content, outline`,
    );
    return job;
  }

  renew(job: Job): Promise<boolean> {
    return this.update(job, sql`due_at = ${inMs(LEASE_MS)}`);
  }

  /** Lets go of it after a turn that counts as no try. */
  release(job: Job): Promise<boolean> {
    return this.update(job, sql`lease = null, due_at = now(), attempts = greatest(attempts - 1, 0)`);
  }

  postpone(job: Job, ms: number, error: IndexingError): Promise<boolean> {
    return this.update(job, sql`lease = null, due_at = ${inMs(ms)}, error = ${JSON.stringify(error)}`);
  }

  fail(job: Job, error: IndexingError): Promise<boolean> {
    return this.update(job, sql`lease = null, due_at = null, status = 'FAILED', error = ${JSON.stringify(error)}`);
  }

  /** Starts a draft, in place of any that was left unfinished. `content` is given if it was read from the file. */
  begin(job: Job, draft: { from: number; total: number; outline: string; content: string | null }): Promise<boolean> {
    const { from, total, outline, content } = draft;
    return this.updateAndSweep(
      job,
      sql`draft_from, draft_to`,
      sql`draft_from = ${from}, draft_to = ${from + total}, total = ${total}, done = 0, outline = ${outline},
        content = coalesce(${content}, content)`,
    );
  }

  /** Searches turn from the served passages to the draft's in this one commit. */
  finish(job: Job): Promise<boolean> {
    return this.updateAndSweep(
      job,
      sql`served_from, served_to`,
      sql`served_from = draft_from, served_to = draft_to, draft_from = 0, draft_to = 0, served_name = name,
        served_digest = digest, served_metadata = metadata, served_facets = facets,
        status = 'READY', lease = null, due_at = null, outline = null, error = null, attempts = 0`,
    );
  }

  /** Stores a batch with its index and its progress, all or nothing. */
  async append(job: Job, passages: NewPassage[], segment: NewSegment): Promise<boolean> {
    const texts = passages.map(({ vector: _, weights, sketch, ...passage }) => ({
      ...passage,
      weights: weights.toString("hex"),
      sketch: sketch.toString("hex"),
    }));
    const vectors = passages.flatMap(({ number, vector }) =>
      vector ? [{ number, vector: `{${vector.join()}}` }] : [],
    );
    const rows = await rowsOf(
      this.database.orm,
      sql`
        with base as (select from ${knowledgeBases} where id = ${job.baseId} for key share),
        owner as (
          update ${documents} set done = done + ${passages.length}, attempts = 1, error = null
          where ${held(job)} and exists (select from base) returning id, base_id
        ), passages as (
          insert into ${knowledgePassages} (base_id, document_id, number, start, heading, text, weights, sketch)
          select base_id, id, number, start, heading, text, decode(weights, 'hex'), decode(sketch, 'hex')
          from owner, ${recordsOf(texts)} as passage(number int, start int, heading text, text text, weights text, sketch text)
        ), vectors as (
          insert into ${knowledgeVectors} (base_id, number, space, vector)
          select base_id, number, ${segment.space}::int, vector::smallint[]
          from owner, ${recordsOf(vectors)} as given(number int, vector text)
        ), ${insertSegment(segment)}
        select 1 from owner`,
    );
    return rows.length > 0;
  }

  private async update(job: Job, changes: SQL): Promise<boolean> {
    const statement = sql`update ${documents} set ${changes} where ${held(job)} returning 1`;
    return (await rowsOf(this.database.orm, statement)).length > 0;
  }

  /** `range` names the columns of the passages that the changes leave behind. */
  private async updateAndSweep(job: Job, range: SQL, changes: SQL): Promise<boolean> {
    const rows = await rowsOf(
      this.database.orm,
      sql`
        with earlier as (select base_id, ${range} from ${documents} where ${held(job)} for update),
        swept as (${sweepLater(sql`select * from earlier`)})
        update ${documents} set ${changes} where ${held(job)} and exists (select from earlier) returning 1`,
    );
    return rows.length > 0;
  }
}
