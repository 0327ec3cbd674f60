import { Conclusion } from "../../engine/conclusion.js";
import { hasEnded } from "../../engine/records.js";
import { interpret } from "../../engine/resume.js";
import { NodeError } from "../../errors/node-error.js";
import { notFound, StepgraphError } from "../../errors/stepgraph-error.js";
import type { Execution } from "../../store/executions.js";
import { isId, type Ref } from "../../store/ids.js";
import { type Interaction, parseInteractionId } from "../../store/interaction.js";
import type { WaitStore } from "../../store/waits.js";
import { exceededLimit } from "../../values/extent.js";
import type { Json } from "../../values/json.js";
import type { Limits } from "../../values/limits.js";
import { now } from "../clock.js";
import type { Residents } from "../residents.js";
import type { Runner } from "../run/runner.js";
import { checkWaitMs, type Executions } from "./executions.js";
import { type Page, type PageRequest, readPage } from "./page.js";

export interface Answer {
  interactionId: string;
  answer: Json;
  waitMs?: number;
}

function notOpen(): StepgraphError {
  return new StepgraphError("CONFLICT", "The question is no longer open: it was answered, expired or was stopped.");
}

/** Writes the answer, or throws and writes nothing. */
function takeAnswer(runner: Runner, run: number, answer: Json, limits: Limits): void {
  const { state } = runner;
  const task = state.agenda.outside.get(run);
  const at = now();
  if (task?.wait?.kind !== "question" || (task.wakeAt ?? Infinity) <= at) throw notOpen();
  if (!state.plan.runnable) {
    throw new StepgraphError("CONFLICT", "The execution's version no longer fits its node types. See its diagnostics.");
  }
  try {
    runner.write(new Conclusion(state, task, limits, at, task.logs).ofResult(interpret(task, runner.mask(answer))));
  } catch (error) {
    throw error instanceof NodeError ? new StepgraphError("BAD_USER_INPUT", error.message) : error;
  }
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
    private readonly residents: Residents,
    private readonly limits: Limits,
  ) {}

  /** Its open questions and those of its children, oldest first. */
  of(execution: Execution): Interaction[] | Promise<Interaction[]> {
    return hasEnded(execution.status) || execution.hasQuestion === false ? [] : this.waits.questionsOf(execution);
  }

  /** All of a tenant's that are open, oldest first. */
  list(tenant: string, filter: PageRequest & { workflowId?: string | null }): Promise<Page<Interaction>> {
    const workflowId = filter.workflowId ?? undefined;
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
          after: key === undefined ? undefined : parseCursor(key),
        });
      },
    });
  }

  /** The first valid answer wins. `ref` is the execution that asks, or one above it; that one is answered with. */
  async answer(ref: Ref, { interactionId, answer, waitMs = 0 }: Answer): Promise<Execution> {
    checkWaitMs(waitMs);
    const excess = exceededLimit(answer, this.limits);
    if (excess !== undefined) throw new StepgraphError("LIMIT_EXCEEDED", `The answer ${excess}.`);
    const { executionId, run } = await this.locate(ref, interactionId);

    const answered = await this.residents.command({ tenant: ref.tenant, id: executionId }, (runner) =>
      takeAnswer(runner, run, answer, this.limits),
    );
    if (answered === undefined) {
      await this.executions.get(ref);
      throw notOpen();
    }
    const isOwn = executionId === ref.id;
    return this.executions.settle(
      { execution: isOwn ? answered : await this.executions.get(ref), isNew: isOwn },
      waitMs,
    );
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
