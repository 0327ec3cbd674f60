import { z } from "zod";
import { notFound } from "../errors/stepgraph-error.js";
import { HOST, personWith } from "../runtime/access/actor.js";
import { DEFAULT_TENANT } from "../runtime/tenants.js";
import { parseInteractionId } from "../store/interaction.js";
import type { Access } from "./access.js";
import { checked, copied, refOf, waitMsOption, withWorkflowId } from "./arguments.js";
import type { Execution, Question } from "./results.js";
import { toExecution, toQuestion } from "./to-results.js";

export interface AnswerOptions {
  /** Who answers, as a token's subject would name them. A question with `answerers` is FORBIDDEN to anyone else. */
  by?: string;
  /** The execution to wait for and answer with: by default the one that asks, or else one above it. */
  executionId?: string;
  /** How long to wait for that execution's end or its next question. */
  waitMs?: number;
}

export interface QuestionCalls {
  /** All that are open, oldest first. With `workflowId`, those that this workflow's own nodes ask. */
  list(options?: { labels?: Record<string, string>; workflowId?: string }): AsyncIterable<Question>;
  /** The open questions of an execution and of its sub-workflows, oldest first. */
  of(executionId: string): Promise<Question[]>;
  /** The first valid answer wins. A wrong one is BAD_USER_INPUT, and a late one is a CONFLICT. */
  answer(id: string, answer: unknown, options?: AnswerOptions): Promise<Execution>;
}

const listOptions = z.strictObject({ labels: z.unknown().optional(), workflowId: z.string().optional() });
const answerOptions = z.strictObject({
  by: z.string().min(1).optional(),
  executionId: z.string().optional(),
  waitMs: waitMsOption,
});

export function questionCalls(access: Access): QuestionCalls {
  return {
    list: (options = {}) =>
      access.list(
        async ({ questions, workflows }, after) =>
          questions.list(DEFAULT_TENANT, {
            ...(await withWorkflowId(workflows, checked(listOptions, options))),
            after,
          }),
        toQuestion,
      ),

    of: (executionId) =>
      access.call(async ({ executions, questions }) =>
        (await questions.of(await executions.get(refOf(executionId)))).map(toQuestion),
      ),

    answer: (id, answer, options = {}) =>
      access.call(async ({ questions, history }) => {
        const asking = parseInteractionId(refOf(id).id)?.executionId;
        if (asking === undefined) throw notFound("question", id);
        const { executionId = asking, waitMs, by } = checked(answerOptions, options);
        const given = {
          interactionId: id,
          answer: copied(answer, "answer"),
          waitMs,
          by: by === undefined ? HOST : personWith(by),
        };
        return toExecution(await questions.answer(refOf(executionId), given), history);
      }),
  };
}
