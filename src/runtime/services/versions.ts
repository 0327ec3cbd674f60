import { LRUCache } from "lru-cache";
import { compile } from "../../graph/compile.js";
import type { NodeRegistry } from "../../graph/node-registry.js";
import type { Plan } from "../../graph/plan.js";
import type { Execution } from "../../store/executions.js";
import type { VersionRef, VersionRow, WorkflowStore } from "../../store/workflows.js";
import type { Json } from "../../values/json.js";

/** In characters of documents. A plan takes some twenty times the memory of its text. */
const CACHE_SIZE = 8 * 1024 * 1024;

/** A saved document. It never changes, but it is checked again whenever it is loaded. */
export class Version {
  readonly tenant: string;
  readonly workflowId: string;
  readonly number: number;
  readonly createdAt: Date;
  private readonly text: string;

  constructor(
    row: VersionRow,
    private readonly registry: NodeRegistry,
    private compiled?: Plan,
  ) {
    this.tenant = row.tenant;
    this.workflowId = row.workflowId;
    this.number = row.number;
    this.createdAt = row.createdAt;
    this.text = row.document;
  }

  /** As it was saved, with a canvas's own keys. */
  get document(): Json {
    return JSON.parse(this.text) as Json;
  }

  get plan(): Plan {
    this.compiled ??= compile(this.document, this.registry).plan;
    if (this.compiled === undefined) throw new Error(`Version ${this.number} of ${this.workflowId} is not a document.`);
    return this.compiled;
  }
}

function keyOf({ tenant, workflowId, number }: VersionRef): string {
  return `${workflowId}${number}/${tenant}`;
}

/** Loads versions, and keeps the recent ones compiled. */
export class Versions {
  private readonly cache = new LRUCache<string, Version>({ maxSize: CACHE_SIZE });
  /** Without it, a page of executions would fetch their version's document once for each. */
  private readonly reads = new Map<string, Promise<VersionRow | undefined>>();

  constructor(
    private readonly store: WorkflowStore,
    private readonly registry: NodeRegistry,
  ) {}

  async find(ref: VersionRef): Promise<Version | undefined> {
    const key = keyOf(ref);
    const cached = this.cache.get(key);
    if (cached) return cached;
    const reading = this.reads.get(key) ?? this.store.findVersion(ref).finally(() => this.reads.delete(key));
    this.reads.set(key, reading);
    // A read that began before the version was saved must not answer for it.
    const row = (await reading) ?? (await this.store.findVersion(ref));
    return row && (this.cache.get(key) ?? this.remember(row));
  }

  /** For a version that a workflow or an execution names, and so exists. */
  async get(ref: VersionRef): Promise<Version> {
    const version = this.cache.get(keyOf(ref)) ?? (await this.find(ref));
    if (version === undefined) throw new Error(`Version ${ref.number} of ${ref.workflowId} is missing.`);
    return version;
  }

  of({ tenant, workflowId, version }: Execution): Promise<Version> {
    return this.get({ tenant, workflowId, number: version });
  }

  async planOf(execution: Execution): Promise<Plan> {
    return (await this.of(execution)).plan;
  }

  remember(row: VersionRow, plan?: Plan): Version {
    const version = new Version(row, this.registry, plan);
    // Capped, so that one huge document neither goes uncached nor pushes out all the others.
    this.cache.set(keyOf(row), version, { size: Math.min(row.document.length, CACHE_SIZE / 4) });
    return version;
  }
}
