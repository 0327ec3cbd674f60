import { notFound, StepgraphError } from "../../errors/stepgraph-error.js";
import { type Compiled, checkDocumentLimits, compile } from "../../graph/compile.js";
import type { Diagnostic } from "../../graph/diagnostic.js";
import type { NodeRegistry } from "../../graph/node-registry.js";
import type { Plan } from "../../graph/plan.js";
import { nextTick } from "../../nodes/triggers/next-tick.js";
import { triggersOf } from "../../nodes/triggers/triggers.js";
import { isDuplicateKey } from "../../store/drivers/errors.js";
import { isId, type Ref } from "../../store/ids.js";
import {
  type LiveTriggers,
  type NewVersion,
  NO_TRIGGERS,
  type WorkflowRow,
  type WorkflowStore,
} from "../../store/workflows.js";
import type { Json } from "../../values/json.js";
import type { Limits } from "../../values/limits.js";
import { checkNamedWorkflows } from "./named-workflows.js";
import { type Page, type PageRequest, readPage } from "./page.js";
import type { Version, Versions } from "./versions.js";
import { checkWorkflowKey, fileDigestOf, isLoaded, isWorkflowKey, keyIsTaken } from "./workflow-key.js";

export type Workflow = WorkflowRow;

/** `workflow` is undefined where the document was refused; `diagnostics` says why. */
export interface Saved {
  workflow: Workflow | undefined;
  diagnostics: Diagnostic[];
}

export interface SaveOptions {
  publish?: boolean;
  /** For a new workflow. */
  key?: string;
  /** The save is refused with CONFLICT unless this is still the latest version. */
  baseVersion?: number;
}

export interface WorkflowFilter extends PageRequest {
  /** A part of the name, in any letter case. */
  search?: string | null;
  isPublished?: true;
  /** The archived ones in place of the others. */
  archived?: boolean | null;
}

export function assertNotArchived({ archivedAt }: Workflow): void {
  if (archivedAt !== null) throw new StepgraphError("CONFLICT", "The workflow is archived. Unarchive it first.");
}

/** Throws unless the version can run with the node types that this process has. */
export function assertRunnable({ plan, number }: Version): void {
  if (plan.runnable) return;
  const reasons = plan.diagnostics.filter(({ severity }) => severity === "ERROR").slice(0, 3);
  const message = `Version ${number} of the workflow no longer fits its node types.`;
  throw new StepgraphError("CONFLICT", [message, ...reasons.map((reason) => reason.message)].join(" "));
}

/** What a trigger decided from the workflow as it saw it must be decided again. */
export class WorkflowChanged extends StepgraphError {
  constructor() {
    super("CONFLICT", "The workflow has changed since it was read.");
  }
}

function liveTriggersOf(plan: Plan): LiveTriggers {
  const schedules = triggersOf(plan, "schedule").map(({ cron, timezone }) => {
    const next = nextTick({ cron, timezone }, Date.now());
    return { cron, timezone, nextAt: next === undefined ? null : new Date(next) };
  });
  return { schedules, listens: triggersOf(plan, "telegram").length > 0 };
}

export class Workflows {
  private readonly listeners: ((workflow: Workflow) => void)[] = [];

  constructor(
    private readonly store: WorkflowStore,
    private readonly versions: Versions,
    private readonly registry: NodeRegistry,
    private readonly limits: Limits,
  ) {}

  find(ref: Ref): Promise<Workflow | undefined> {
    return this.store.find(ref);
  }

  async get(ref: Ref): Promise<Workflow> {
    const workflow = await this.store.find(ref);
    if (workflow === undefined) throw notFound("workflow", ref.id);
    return workflow;
  }

  async getByIdOrKey(tenant: string, name: string): Promise<Workflow> {
    const workflow = await this.findByIdOrKey(tenant, name);
    if (workflow === undefined) throw notFound("workflow", name);
    return workflow;
  }

  findByIdOrKey(tenant: string, name: string): Promise<Workflow | undefined> {
    return isWorkflowKey(name) ? this.store.findByKey(tenant, name) : this.store.find({ tenant, id: name });
  }

  /** The id that a key stands for. Any other text comes back as it is, and is then found or not as an id. */
  async idOf(tenant: string, name: string): Promise<string> {
    return isWorkflowKey(name) ? ((await this.store.findByKey(tenant, name))?.id ?? name) : name;
  }

  /** Null takes its key away. */
  async setKey(ref: Ref, key: string | null): Promise<Workflow> {
    if (key !== null) checkWorkflowKey(key);
    await this.get(ref);
    try {
      return (await this.store.setKey(ref, key)) ?? (await this.get(ref));
    } catch (error) {
      throw key !== null && isDuplicateKey(error) ? keyIsTaken(key) : error;
    }
  }

  /** Calls back after this instance has changed which version of a workflow is published. */
  onPublication(listener: (workflow: Workflow) => void): void {
    this.listeners.push(listener);
  }

  /** Newest first. */
  list(tenant: string, request: WorkflowFilter): Promise<Page<Workflow>> {
    const { isPublished } = request;
    const isArchived = request.archived ?? false;
    const search = request.search ?? undefined;
    return readPage<Workflow>(request, {
      kind: "workflow",
      keyOf: ({ id }) => id,
      isKey: isId,
      // No name holds a NUL, and PostgreSQL would refuse to look for one.
      read: async (limit, before) =>
        search?.includes("\0") ? [] : this.store.list(tenant, { limit, before, search, isPublished, isArchived }),
    });
  }

  /** Newest first. */
  listVersions({ tenant, id, latestVersion }: Workflow, request: PageRequest): Promise<Page<Version>> {
    return readPage<Version>(request, {
      kind: "version",
      keyOf: ({ number }) => String(number),
      isKey: (key) => /^[1-9]\d{0,8}$/.test(key),
      read: (limit, key) => {
        const newest = Math.min(latestVersion, Number(key ?? Infinity) - 1);
        const numbers = Array.from({ length: Math.min(limit, newest) }, (_, index) => newest - index);
        return Promise.all(numbers.map((number) => this.versions.get({ tenant, workflowId: id, number })));
      },
    });
  }

  validate(document: Json): Diagnostic[] {
    return this.compile(document).diagnostics;
  }

  async create(tenant: string, document: Json, { publish = false, key }: SaveOptions = {}): Promise<Saved> {
    if (key !== undefined) checkWorkflowKey(key);
    const write = async (version: NewVersion): Promise<Workflow | undefined> => {
      const workflow = await this.store.create(tenant, version, key);
      if (workflow === undefined && key !== undefined) throw keyIsTaken(key);
      return workflow;
    };
    return this.save(document, publish, write, tenant);
  }

  async update(ref: Ref, document: Json, { publish = false, baseVersion }: SaveOptions = {}): Promise<Saved> {
    await this.get(ref);
    const write = async (version: NewVersion): Promise<Workflow> => {
      const workflow = await this.store.addVersion(ref, version, baseVersion);
      if (workflow) return workflow;
      const current = await this.get(ref);
      assertNotArchived(current);
      if (baseVersion === undefined) throw new WorkflowChanged();
      const message = `The latest version is ${current.latestVersion}, not ${baseVersion}. Load it and make the change again.`;
      throw new StepgraphError("CONFLICT", message);
    };
    return this.save(document, publish, write, ref.tenant);
  }

  /** Publishes that version, or the latest. */
  async publish(ref: Ref, number?: number): Promise<Workflow> {
    const { latestVersion } = await this.get(ref);
    const version = await this.versions.find({
      tenant: ref.tenant,
      workflowId: ref.id,
      number: number ?? latestVersion,
    });
    if (version === undefined) {
      throw new StepgraphError("NOT_FOUND", `The workflow has no version ${number}; its latest is ${latestVersion}.`);
    }
    assertRunnable(version);
    const published = await this.store.publish(ref, version.number, liveTriggersOf(version.plan));
    if (published) return this.announce(published);
    assertNotArchived(await this.get(ref));
    throw new WorkflowChanged();
  }

  /** Ends its triggers, and refuses new PRODUCTION runs. */
  async unpublish(ref: Ref): Promise<Workflow> {
    await this.get(ref);
    return this.announce((await this.store.unpublish(ref)) ?? (await this.get(ref)));
  }

  /** Unpublishes it until it is unarchived, and refuses new runs of every mode. Those that have begun go on. */
  async archive(ref: Ref): Promise<Workflow> {
    await this.get(ref);
    return this.announce((await this.store.archive(ref)) ?? (await this.get(ref)));
  }

  /** Publishes the version that was published before, if that still fits its node types. */
  async unarchive(ref: Ref): Promise<Workflow> {
    const seen = await this.get(ref);
    if (seen.archivedAt === null) return seen;
    const { tenant, id: workflowId, shelvedVersion: number } = seen;
    const plan = number === null ? undefined : (await this.versions.find({ tenant, workflowId, number }))?.plan;
    const restored = await (plan?.runnable
      ? this.store.unarchive(seen, number, liveTriggersOf(plan))
      : this.store.unarchive(seen, null, NO_TRIGGERS));
    return restored ? this.announce(restored) : this.unarchive(ref);
  }

  /** Calls off the deletions that have closed it and are not through yet. */
  reopen(ref: Ref): Promise<void> {
    return this.store.reopen(ref);
  }

  /**
   * Publishes a file's document under a key. While the file stays the same, changes made through the API stand. An
   * archived workflow is left as it is.
   */
  async load(tenant: string, key: string, document: Json): Promise<Saved> {
    checkWorkflowKey(key);
    const loadedDigest = fileDigestOf(document);
    const existing = await this.store.findByKey(tenant, key);
    if (existing && isLoaded(existing, loadedDigest)) return { workflow: existing, diagnostics: [] };
    const saved = await this.save(document, true, (version) =>
      existing
        ? this.store.addVersion(existing, { ...version, loadedDigest }, existing.latestVersion)
        : this.store.create(tenant, { ...version, loadedDigest }, key),
    );
    const lostRace = saved.workflow === undefined && saved.diagnostics.every(({ severity }) => severity !== "ERROR");
    return lostRace ? this.load(tenant, key, document) : saved;
  }

  /** The workflow with that key, if loading this document would leave it as it is. */
  async findLoaded(tenant: string, key: string, document: Json): Promise<Workflow | undefined> {
    const existing = isWorkflowKey(key) ? await this.store.findByKey(tenant, key) : undefined;
    return existing && isLoaded(existing, fileDigestOf(document)) ? existing : undefined;
  }

  private compile(document: Json): Compiled {
    checkDocumentLimits(document, this.limits);
    return compile(document, this.registry);
  }

  private announce(workflow: Workflow): Workflow {
    for (const listener of this.listeners) listener(workflow);
    return workflow;
  }

  /** With a tenant, it warns of the workflows that the document names in vain. Files come in any order, so `load` gives none. */
  private async save(
    document: Json,
    publish: boolean,
    write: (version: NewVersion) => Promise<Workflow | undefined>,
    tenant?: string,
  ): Promise<Saved> {
    const { plan, diagnostics: own } = this.compile(document);
    const diagnostics =
      plan && tenant !== undefined ? [...own, ...(await checkNamedWorkflows(this.store, tenant, plan))] : own;
    if (!plan?.runnable) return { workflow: undefined, diagnostics };
    const text = JSON.stringify(document);
    const workflow = await write({ name: plan.document.name, document: text, publish, triggers: liveTriggersOf(plan) });
    if (workflow) this.remember(workflow, text, plan);
    if (workflow && publish) this.announce(workflow);
    return { workflow, diagnostics };
  }

  private remember({ tenant, id, latestVersion, updatedAt }: Workflow, document: string, plan: Plan): void {
    this.versions.remember({ tenant, workflowId: id, number: latestVersion, createdAt: updatedAt, document }, plan);
  }
}
