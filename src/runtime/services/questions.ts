import { hasEnded } from "../../engine/records.js";
import { notFound, StepgraphError } from "../../errors/stepgraph-error.js";
import type { Execution } from "../../store/executions.js";
import { isId, type Ref } from "../../store/ids.js";
import { type Interaction, parseInteractionId } from "../../store/interaction.js";
import type { WaitStore } from "../../store/waits.js";
import { exceededLimit } from "../../values/extent.js";
import type { Json } from "../../values/json.js";
import type { Limits } from "../../values/limits.js";
import { type Actor, HOST } from "../access/actor.js";
import type { AuditTrail } from "../audit/audit-trail.js";
import type { Commander } from "../commander.js";
import { notOpen } from "../commands.js";
import { checkWaitMs, type Executions } from "./executions.js";
import { toLabels } from "./labels.js";
import { type Page, type PageRequest, readPage } from "./page.js";

export interface Answer {
  interactionId: string;
  answer: Json;
  /** By default the host, which is nobody whom a person's name could match. */
  by?: Actor;
  waitMs?: number;
}

function parseCursor(key: string): { askedAt: number; executionId: string; run: number } | undefined {
  const [, askedAt, id = ""] = /^(\d{1,14})\/(.*)$/.exec(key) ?? [];
  const place = parseInteractionId(id);
  return place && isId(place.executionId) ? { askedAt: Number(askedAt), ...place } : undefined;
}

/** The questions that runs put to people. */
export class Questions {
  constructor(
    private readonly waits: WaitStore,
    private readonly executions: Executions,
    private readonly commander: Commander,
    private readonly limits: Limits,
    private readonly audit: AuditTrail,
  ) {}

  /** Its open questions and those of its children, oldest first. */
  of(execution: Execution): Interaction[] | Promise<Interaction[]> {
    return hasEnded(execution.status) || execution.hasQuestion === false ? [] : this.waits.questionsOf(execution);
  }

  /** All of a tenant's that are open, oldest first. */
  list(
    tenant: string,
    filter: PageRequest & { workflowId?: string | null; labels?: unknown },
  ): Promise<Page<Interaction>> {
    const workflowId = filter.workflowId ?? undefined;
    const labels = toLabels(filter.labels);
    return readPage<Interaction>(filter, {
      kind: "interaction",
      keyOf: ({ askedAt, id }) => `${askedAt}/${id}`,
      isKey: (key) => parseCursor(key) !== undefined,
      read: async (limit, key) => {
        if (workflowId !== undefined && !isId(workflowId)) return [];
        return this.waits.listQuestions({
          tenant,
          limit,
          workflowId,
          labels,
          after: key === undefined ? undefined : parseCursor(key),
        });
      },
    });
  }

  /** The first valid answer wins. `ref` is the execution that asks, or one above it; that one is answered with. */
  async answer(ref: Ref, { interactionId, answer, by = HOST, waitMs = 0 }: Answer): Promise<Execution> {
    checkWaitMs(waitMs);
    const excess = exceededLimit(answer, this.limits);
    if (excess !== undefined) throw new StepgraphError("LIMIT_EXCEEDED", `The answer ${excess}.`);
    const { executionId, run } = await this.locate(ref, interactionId);

    const { tenant } = ref;
    const deed = { tenant, action: "ANSWER_QUESTION", target: executionId, detail: interactionId } as const;
    const answered = await this.audit.record(by, deed, async () => {
      const taken = await this.commander.send({ tenant, id: executionId }, { kind: "answer", run, answer, by: by.id });
      if (taken) return taken;
      await this.executions.get(ref);
      throw notOpen();
    });
    const seen = executionId === ref.id ? answered : { execution: await this.executions.get(ref), isNew: false };
    return this.executions.settle(seen, waitMs);
  }

  private async locate(ref: Ref, interactionId: string): Promise<{ executionId: string; run: number }> {
    const place = parseInteractionId(interactionId);
    if (place?.executionId === ref.id) return place;
    const asking = place && (await this.executions.find({ tenant: ref.tenant, id: place.executionId }));
    if (place && asking?.parent?.ancestors.includes(ref.id)) return place;
    await this.executions.get(ref);
    throw notFound("question in this execution", interactionId);
  }
}
