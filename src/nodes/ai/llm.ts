import { defineNode } from "../../graph/node-type.js";
import { chatConfig, checkChat, MODEL_TIMEOUT_MS, remembers } from "./chat-config.js";
import { ANSWER_FIELDS, takeTurn } from "./turn.js";

export const llmNode = defineNode({
  name: "llm",
  description:
    "Asks a language model, and streams its `text`. With a `schema`, `object` is the answer as checked JSON.",
  config: chatConfig,
  sideEffects: true,
  timeoutMs: MODEL_TIMEOUT_MS,
  ports: () => ({ type: "object", fields: ANSWER_FIELDS }),
  remembers,
  check: checkChat,
  async run(context) {
    const { text, object, reasoning, finishReason, model, usage } = await takeTurn(context, context.config);
    return { text, object, reasoning, finishReason, model, usage };
  },
});
