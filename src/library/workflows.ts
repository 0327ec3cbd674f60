import { z } from "zod";
import { StepgraphError } from "../errors/stepgraph-error.js";
import type { Diagnostic } from "../graph/diagnostic.js";
import type { Saved } from "../runtime/services/workflows.js";
import { DEFAULT_TENANT } from "../runtime/tenants.js";
import type { Access } from "./access.js";
import { checked, copied, workflowRefOf } from "./arguments.js";
import { InvalidDocumentError, type WorkflowDocument } from "./documents.js";
import type { SavedWorkflow, Workflow } from "./results.js";
import { toWorkflow } from "./to-results.js";

export interface SaveOptions {
  /** Adds a version to this workflow. Without it, a new workflow is made. */
  id?: string;
  /** Without `id`: a name that can stand for the new workflow's id in every call. */
  key?: string;
  publish?: boolean;
  /** With `id`: the save is refused with CONFLICT unless this is still the latest version. */
  baseVersion?: number;
}

/** Wherever these take an id, they take a key too. */
export interface WorkflowCalls {
  /** Every problem of a document at once. Stores nothing. */
  validate(document: unknown): Promise<Diagnostic[]>;
  /** Stores a version. Throws an `InvalidDocumentError` if the document has an ERROR. */
  save(document: WorkflowDocument, options?: SaveOptions): Promise<SavedWorkflow>;
  /** Saves and publishes under a name of your own, unless it is unchanged: a call to make at every start. */
  load(key: string, document: WorkflowDocument): Promise<Workflow>;
  /** Null takes its key away. Throws CONFLICT if another workflow has that key. */
  setKey(id: string, key: string | null): Promise<Workflow>;
  /** Makes that version, or the latest, the one that PRODUCTION runs use. */
  publish(id: string, version?: number): Promise<Workflow>;
  /** Ends its triggers, and refuses new PRODUCTION runs. Those that have begun go on. */
  unpublish(id: string): Promise<Workflow>;
  /** Unpublishes it, refuses new runs and versions, and leaves it out of lists. Unfinished runs go on. */
  archive(id: string): Promise<Workflow>;
  /** Publishes the version that was published before. */
  unarchive(id: string): Promise<Workflow>;
  /** Deletes it for good, with its versions and executions. Throws CONFLICT while a run is unfinished. */
  delete(id: string): Promise<void>;
  /** Null unless the published version has a webhook trigger. A path, unless `publicUrl` is set. */
  webhookUrl(id: string): Promise<string | null>;
  /** Gives the new URL. The old one stops working at once. */
  replaceWebhookUrl(id: string): Promise<string | null>;
  get(id: string): Promise<Workflow | null>;
  /** That version's document, or the latest's, as it was saved. */
  document(id: string, version?: number): Promise<WorkflowDocument>;
  /** Newest first. `search` is a part of the name, in any letter case. `archived` lists those in place of the others. */
  list(options?: { search?: string; archived?: boolean }): AsyncIterable<Workflow>;
}

const versionNumber = z.int32().min(1).optional();
const listOptions = z.strictObject({ search: z.string().optional(), archived: z.boolean().optional() });
const saveOptions = z
  .strictObject({
    id: z.string().optional(),
    key: z.string().optional(),
    publish: z.boolean().optional(),
    baseVersion: versionNumber,
  })
  .refine(({ id, baseVersion }) => id !== undefined || baseVersion === undefined, "`baseVersion` needs `id`")
  .refine(({ id, key }) => id === undefined || key === undefined, "`key` is for a new workflow; use `setKey`");

function accepted({ workflow, diagnostics }: Saved): Workflow {
  if (workflow === undefined) throw new InvalidDocumentError(diagnostics);
  return toWorkflow(workflow);
}

export function workflowCalls(access: Access): WorkflowCalls {
  return {
    validate: (document) => access.call(({ workflows }) => workflows.validate(copied(document, "document"))),

    save: (document, options = {}) =>
      access.call(async ({ workflows }) => {
        const { id, ...how } = checked(saveOptions, options);
        const json = copied(document, "document");
        const saved = await (id === undefined
          ? workflows.create(DEFAULT_TENANT, json, how)
          : workflows.update(await workflowRefOf(workflows, id), json, how));
        return { ...accepted(saved), warnings: structuredClone(saved.diagnostics) };
      }),

    load: (key, document) =>
      access.call(async ({ workflows }) =>
        accepted(await workflows.load(DEFAULT_TENANT, checked(z.string(), key, "key"), copied(document, "document"))),
      ),

    setKey: (id, key) =>
      access.call(async ({ workflows }) =>
        toWorkflow(
          await workflows.setKey(await workflowRefOf(workflows, id), checked(z.string().nullable(), key, "key")),
        ),
      ),

    publish: (id, version) =>
      access.call(async ({ workflows }) =>
        toWorkflow(
          await workflows.publish(await workflowRefOf(workflows, id), checked(versionNumber, version, "version")),
        ),
      ),

    unpublish: (id) =>
      access.call(async ({ workflows }) => toWorkflow(await workflows.unpublish(await workflowRefOf(workflows, id)))),

    archive: (id) =>
      access.call(async ({ workflows }) => toWorkflow(await workflows.archive(await workflowRefOf(workflows, id)))),
    unarchive: (id) =>
      access.call(async ({ workflows }) => toWorkflow(await workflows.unarchive(await workflowRefOf(workflows, id)))),
    delete: (id) =>
      access.call(async ({ deletions, workflows }) => deletions.deleteWorkflow(await workflowRefOf(workflows, id))),

    webhookUrl: (id) =>
      access.call(
        async ({ workflows, triggers }) =>
          (await triggers.webhooks.urlOf(await workflows.get(await workflowRefOf(workflows, id)))) ?? null,
      ),

    replaceWebhookUrl: (id) =>
      access.call(
        async ({ workflows, triggers: { webhooks } }) =>
          (await webhooks.urlOf(await webhooks.replaceUrl(await workflowRefOf(workflows, id)))) ?? null,
      ),

    get: (id) =>
      access.call(async ({ workflows }) => {
        const workflow = await workflows.find(await workflowRefOf(workflows, id));
        return workflow ? toWorkflow(workflow) : null;
      }),

    document: (id, version) =>
      access.call(async ({ workflows, versions }) => {
        const { tenant, id: workflowId, latestVersion } = await workflows.get(await workflowRefOf(workflows, id));
        const number = checked(versionNumber, version, "version") ?? latestVersion;
        const found = await versions.find({ tenant, workflowId, number });
        if (found) return found.document as unknown as WorkflowDocument;
        throw new StepgraphError("NOT_FOUND", `The workflow has no version ${number}; its latest is ${latestVersion}.`);
      }),

    list: (options = {}) =>
      access.list(
        ({ workflows }, after) => workflows.list(DEFAULT_TENANT, { ...checked(listOptions, options), after }),
        toWorkflow,
      ),
  };
}
