import { addUsage, NO_USAGE } from "../../engine/usage.js";
import { NodeError } from "../../errors/node-error.js";
import { quote } from "../../graph/diagnostic.js";
import type { ChatReply, ChatRequest, Message, Usage } from "../../graph/models.js";
import type { NodeContext } from "../../graph/node-type.js";
import type { ToolSpec } from "../../graph/tools.js";
import type { JsonObject } from "../../values/json.js";
import type { ModelConfig } from "./chat-config.js";
import { askForJson, refuseAnswer } from "./json-answer.js";
import { arrange } from "./messages.js";
import { ThinkTags } from "./think-tags.js";

export interface Question<Value> {
  messages: Message[];
  schema?: JsonObject;
  tools?: ToolSpec[];
  /** Whether the text goes to `context.stream`. */
  streams: boolean;
  /** Throws a `NodeError` to refuse the reply, which leaves the question to the next model. */
  read(reply: ChatReply): Value;
}

export interface Answer<Value> {
  value: Value;
  reply: ChatReply;
  /** Of every call that gave a reply, also a refused one. */
  usage: Usage;
}

/** Asks the node's model, and then its fallbacks, until one gives a reply that can be read. */
export async function askModels<Value>(
  context: NodeContext<unknown>,
  config: ModelConfig,
  question: Question<Value>,
): Promise<Answer<Value>> {
  const requests = requestsOf(config, question);
  let usage = NO_USAGE;
  const failures: Failure[] = [];
  for (const [index, request] of requests.entries()) {
    const next = requests[index + 1];
    try {
      const reply = await call(context, request, question.streams, next && config.fallbackAfterMs);
      context.noteUsage(reply.usage);
      usage = addUsage(usage, reply.usage);
      if (reply.finishReason === "content_filter") {
        throw refuseAnswer("model.content_filter", "The provider's content filter withheld the answer.", reply);
      }
      return { value: question.read(reply), reply, usage };
    } catch (error) {
      if (context.signal.aborted || !(error instanceof NodeError)) throw error;
      failures.push({ model: request.model, error });
      if (!next || !mayAnotherHelp(error)) break;
      context.log(`${quote(request.model)} failed with ${error.code}: ${error.message} Trying ${quote(next.model)}.`);
      if (question.streams) context.restartStream();
    }
  }
  throw combine(failures);
}

function requestsOf(config: ModelConfig, { messages, schema, tools }: Question<unknown>): ChatRequest[] {
  const { temperature, topP, topK, maxTokens, presencePenalty, frequencyPenalty, stop, seed } = config;
  const sampling = { temperature, topP, topK, maxTokens, presencePenalty, frequencyPenalty, stop, seed };
  const sent = arrange(schema ? [...messages, { role: "system", content: askForJson(schema) }] : messages);
  return [config, ...(config.fallbacks ?? [])].map(({ provider = config.provider, model, options }) => ({
    provider,
    model,
    options,
    messages: sent,
    schema,
    tools,
    ...sampling,
  }));
}

/** A file is as unreadable for the next model, and a filter's verdict is no outage to route around. */
function mayAnotherHelp({ code }: NodeError): boolean {
  return code !== "model.content_filter" && !code.startsWith("file.");
}

async function call(
  context: NodeContext<unknown>,
  request: ChatRequest,
  streams: boolean,
  silenceMs: number | undefined,
): Promise<ChatReply> {
  let { signal } = context;
  let timer: NodeJS.Timeout | undefined;
  if (silenceMs !== undefined) {
    const silence = new AbortController();
    const giveUp = (): void =>
      silence.abort(new NodeError("model.silent", `It sent nothing for ${silenceMs} ms.`, { retryable: true }));
    timer = setTimeout(giveUp, silenceMs);
    signal = AbortSignal.any([signal, silence.signal]);
  }
  const tags = new ThinkTags(streams ? (piece) => context.stream(piece) : () => {});
  try {
    const reply = await context.models.chat(request, signal, (piece) => {
      timer?.refresh();
      tags.push(piece);
    });
    tags.end();
    return {
      ...reply,
      message: { ...reply.message, content: tags.text },
      reasoning: reply.reasoning || tags.reasoning,
    };
  } finally {
    clearTimeout(timer);
  }
}

interface Failure {
  model: string;
  error: NodeError;
}

/** Has the last one's code and details. Another attempt starts over, so it can help if it can with any of them. */
function combine(failures: Failure[]): NodeError {
  const { error: last } = failures.at(-1) as Failure;
  if (failures.length === 1) return last;
  const waits = failures.filter(({ error }) => error.retryable).map(({ error }) => error.retryAfterMs ?? 0);
  const each = failures.map(({ model, error }) => `${quote(model)}: ${error.message}`);
  return new NodeError(last.code, `No model gave an answer. ${each.join(" ")}`, {
    details: last.details,
    retryable: waits.length > 0,
    retryAfterMs: waits.length > 0 ? Math.min(...waits) : undefined,
  });
}
