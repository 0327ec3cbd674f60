import { z } from "zod";
import { NodeError } from "../../errors/node-error.js";
import type { NodeContext } from "../../graph/node-type.js";
import type { Question } from "../../graph/wait.js";

const MAX_ANSWERERS = 1000;

export const answerersSchema = z.array(z.string().min(1)).min(1).max(MAX_ANSWERERS);

export const answererFields = {
  answerers: answerersSchema
    .optional()
    .describe("Who may answer: tokens' subjects, `key:<id>` or `telegram:<user id>`. By default anyone with ANSWER."),
  showAnswerer: z
    .boolean()
    .optional()
    .describe("Adds `$answeredBy` to the output. By default only where there are `answerers`."),
};

type Asking = Pick<NodeContext<{ answerers?: string[]; showAnswerer?: boolean }>, "config" | "isSet">;

/** The question, for those whom the node's config names. */
export function addressed(question: Question, context: Asking): Question {
  const { answerers, showAnswerer = answerers !== undefined } = context.config;
  // Null, or a wire that brings nothing, reads as a field that was left out, which would let everyone answer.
  if (answerers === undefined && context.isSet("answerers")) {
    throw new NodeError("node.config", "config.answerers names nobody, so nobody could answer.");
  }
  return { ...question, ...(answerers && { answerers }), ...(showAnswerer && { showsAnswerer: true }) };
}
