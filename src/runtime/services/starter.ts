import { LRUCache } from "lru-cache";
import type { ExecutionMode } from "../../engine/records.js";
import { isRefusal, notFound, StepgraphError } from "../../errors/stepgraph-error.js";
import { checkInput } from "../../graph/check-input.js";
import type { Plan } from "../../graph/plan.js";
import type { BasisStore } from "../../store/bases.js";
import { isDuplicateKey } from "../../store/drivers/errors.js";
import type { Execution, ExecutionStore, Parent } from "../../store/executions.js";
import { digestOf, newId, type Ref } from "../../store/ids.js";
import type { Labels } from "../../store/labels.js";
import type { Json } from "../../values/json.js";
import type { Limits } from "../../values/limits.js";
import { Fenced } from "../commit/group-commit.js";
import type { Briefings, Course } from "../debug/briefings.js";
import type { NewExecution } from "../new-execution.js";
import { acceptTraceparent } from "../observe/trace-context.js";
import type { Residents } from "../residents.js";
import { checkChildDepth } from "../run/child.js";
import { isLimited } from "./admissions.js";
import type { Secrets } from "./secrets.js";
import type { Version, Versions } from "./versions.js";
import { assertNotArchived, assertRunnable, type Workflow, WorkflowChanged, type Workflows } from "./workflows.js";

export interface Start extends Course {
  tenant: string;
  /** Or its key. */
  workflowId: string;
  mode: ExecutionMode;
  /** Undefined or null for none, or for that of the basis. */
  input: Json | undefined;
  trigger: Json;
  /** By default the one that the mode implies. */
  version?: number;
  /** Throws if the start doesn't suit the version that was picked. */
  check?(plan: Plan): void;
  idempotencyKey?: string;
  /** Runs of one workflow, mode and conversation go one at a time. */
  conversationId?: string;
  parent?: Parent;
  /** The W3C trace context of whoever asks. An invalid one is ignored. */
  traceparent?: string;
  labels?: Labels;
  /** The start fails with `WorkflowChanged` unless the workflow is still at this revision. */
  revision?: number;
}

export interface Started {
  execution: Execution;
  /** False where the execution was there already, so that it may have moved on since this snapshot. */
  isNew: boolean;
}

/** What a start that nothing speaks against begins with. */
export type Prepared = Pick<NewExecution, "workflowId" | "version" | "plan" | "input" | "trigger" | "briefing">;

export interface StarterOptions {
  store: ExecutionStore;
  bases: BasisStore;
  workflows: Workflows;
  versions: Versions;
  secrets: Secrets;
  residents: Residents;
  briefings: Briefings;
  limits: Limits;
}

const MAX_CONVERSATION_ID_LENGTH = 200;

export function isConversationId(id: string): boolean {
  return id !== "" && id.length <= MAX_CONVERSATION_ID_LENGTH && id.isWellFormed() && !/\p{Cc}/u.test(id);
}

function checkStart({ idempotencyKey, conversationId, parent }: Start, limits: Limits): void {
  if (idempotencyKey === "") throw new StepgraphError("BAD_USER_INPUT", "`idempotencyKey` must not be empty.");
  if (conversationId !== undefined && !isConversationId(conversationId)) {
    const message = `\`conversationId\` must have 1 to ${MAX_CONVERSATION_ID_LENGTH} characters, and no control characters.`;
    throw new StepgraphError("BAD_USER_INPUT", message);
  }
  if (parent) checkChildDepth(parent, limits);
}

/**
 * Starts executions without reading the workflow each time. The version comes from the workflow as last seen, and the
 * first commit checks that it hasn't changed since. Nothing has been reported or called by then, so a start that guessed
 * wrong simply begins again.
 */
export class Starter {
  private readonly lastSeen = new LRUCache<string, Workflow>({ max: 10_000 });

  constructor(private readonly options: StarterOptions) {}

  async start(start: Start): Promise<Started> {
    const { store, workflows, residents, limits } = this.options;
    const { tenant, workflowId } = start;
    checkStart(start, limits);
    // Before any read, which would wait for a database that is known not to answer.
    residents.assertAvailable(true);
    const key = start.idempotencyKey === undefined ? undefined : digestOf(start.idempotencyKey);

    // Tenants may have the same keys.
    const name = `${tenant}/${workflowId}`;

    for (;;) {
      const seen = this.lastSeen.get(name);
      const workflow = seen ?? (await workflows.getByIdOrKey(tenant, workflowId));
      if (workflow !== seen) this.lastSeen.set(name, workflow);
      const earlier = key === undefined ? undefined : await store.findByIdempotencyKey(tenant, workflow.id, key);
      if (earlier && seen && seen.id !== workflowId) {
        // No commit will show whether the key has moved to another workflow.
        this.lastSeen.delete(name);
        continue;
      }
      if (earlier) return { execution: earlier, isNew: false };

      if (workflow.closedTo === "ALL" || (workflow.closedTo === "REUSE" && start.basis)) {
        // A start wins over a deletion that is under way, or that a crash cut off.
        this.lastSeen.delete(name);
        await workflows.reopen(workflow);
        continue;
      }

      const id = newId();
      try {
        return { execution: await this.launch(id, workflow, start, key), isNew: true };
      } catch (error) {
        const mayBeStale = error instanceof Fenced || (isRefusal(error) && workflow === seen);
        if (!mayBeStale && !(key !== undefined && isDuplicateKey(error))) throw error;
        this.lastSeen.delete(name);
        // A commit whose reply was lost may have been taken over before it was sent again.
        const stored = error instanceof Fenced ? await store.find({ tenant, id }) : undefined;
        if (stored) return { execution: stored, isNew: false };
      }
    }
  }

  /** All that a start does before anything is stored. `earlier` is the execution that its idempotency key finds. */
  async rehearse(start: Start): Promise<{ prepared: Prepared; earlier: Execution | undefined }> {
    const { store, workflows, limits } = this.options;
    const { tenant, idempotencyKey: key } = start;
    checkStart(start, limits);
    const workflow = await workflows.getByIdOrKey(tenant, start.workflowId);
    const earlier =
      key === undefined ? undefined : await store.findByIdempotencyKey(tenant, workflow.id, digestOf(key));
    return { prepared: await this.prepare(workflow, start), earlier };
  }

  async publishedPlanOf(tenant: string, workflowId: string): Promise<Plan> {
    const workflow = await this.options.workflows.getByIdOrKey(tenant, workflowId);
    return (await this.versionFor(workflow, { mode: "PRODUCTION" })).plan;
  }

  private async launch(id: string, workflow: Workflow, start: Start, idempotencyKey?: string): Promise<Execution> {
    const { secrets, residents } = this.options;
    const { tenant, mode, conversationId = null, parent = null } = start;
    const { workflowId, version, plan, input, trigger, briefing } = await this.prepare(workflow, start);
    const isCounted = isLimited(mode, plan) && !(parent && (await this.isNested(workflow, parent)));
    const gate = conversationId === null ? (isCounted ? "LIMIT" : undefined) : "TURN";
    return residents.launch({
      id,
      tenant,
      workflowId,
      conversationId,
      parent,
      labels: start.labels,
      version,
      mode,
      plan,
      secrets: await secrets.readFor(tenant, plan),
      admission: { revision: workflow.revision, idempotencyKey, gate },
      input,
      trigger,
      traceparent: acceptTraceparent(start.traceparent),
      briefing,
    });
  }

  /** A run below one of its own workflow takes no slot, or it could wait for ever for the one that waits for it. */
  private async isNested({ tenant, id }: Workflow, { ancestors }: Parent): Promise<boolean> {
    const above = await Promise.all(ancestors.map((each) => this.options.store.find({ tenant, id: each })));
    return above.some((execution) => execution?.workflowId === id);
  }

  private async prepare(workflow: Workflow, start: Start): Promise<Prepared> {
    const { briefings, limits } = this.options;
    if (start.revision !== undefined && start.revision !== workflow.revision) throw new WorkflowChanged();
    const version = await this.versionFor(workflow, start);
    assertRunnable(version);
    const { plan } = version;
    start.check?.(plan);
    if (start.basis) await this.checkBases({ tenant: workflow.tenant, id: start.basis.id });
    const isBriefed = start.mode !== "PRODUCTION" || start.basis;
    const briefing = isBriefed ? await briefings.make(workflow, plan, start) : undefined;
    const { input = null, trigger } = briefing ?? start;
    checkInput(plan, input, limits, briefing?.runsStart);
    return { workflowId: workflow.id, version: version.number, plan, input, trigger, briefing };
  }

  /** This process may still hold the results of a deleted execution, but after a crash the run could not go on. */
  private async checkBases(ref: Ref): Promise<void> {
    const missing = await this.options.bases.findMissing(ref);
    if (missing === undefined) return;
    if (missing === ref.id) throw notFound("execution", missing);
    const message = `The execution ${ref.id} builds on ${missing}, which has been deleted. Start a new run.`;
    throw new StepgraphError("CONFLICT", message);
  }

  private async versionFor(workflow: Workflow, start: Pick<Start, "mode" | "version" | "basis">): Promise<Version> {
    assertNotArchived(workflow);
    const { tenant, id, latestVersion, publishedVersion } = workflow;
    const number = start.version ?? (start.mode === "PRODUCTION" ? publishedVersion : latestVersion);
    // A retry finishes what has begun, so it needs no published version.
    if (number === null || (start.mode === "PRODUCTION" && publishedVersion === null && !start.basis)) {
      throw new StepgraphError("CONFLICT", "The workflow is not published. Publish it, or start it in MANUAL mode.");
    }
    if (!Number.isInteger(number) || number < 1 || number > latestVersion) {
      throw new StepgraphError("NOT_FOUND", `The workflow has no version ${number}; its latest is ${latestVersion}.`);
    }
    const version = await this.options.versions.find({ tenant, workflowId: id, number });
    if (version === undefined) throw notFound("workflow", id);
    return version;
  }
}
