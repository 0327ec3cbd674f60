import type { LanguageModelV3CallOptions } from "@ai-sdk/provider";
import type { NodeError } from "../../errors/node-error.js";
import type { ChatReply, ChatRequest } from "../../graph/models.js";
import type { Dialect } from "./dialect.js";
import { isBadRequest, toFailure } from "./failures.js";
import { loadDialect } from "./load-dialect.js";
import { toPrompt } from "./prompt.js";
import type { Call } from "./provider.js";
import { ReplyBuilder } from "./reply.js";
import { toolSchemaOf } from "./schemas.js";
import { Transport, WholeReply } from "./transport.js";

type OnText = (text: string) => void;

const ABOUT_THE_SCHEMA = /schema|response[_ ]?(format|mime)|json[_ ]mode|tool_choice|output_config/i;

async function optionsOf(call: Call, dialect: Dialect, request: ChatRequest): Promise<LanguageModelV3CallOptions> {
  const { temperature, topP, topK, presencePenalty, frequencyPenalty, seed, stop, schema, tools = [] } = request;
  return {
    prompt: await toPrompt(call, dialect, request),
    tools: tools.map(({ name, description, parameters }) => ({
      type: "function",
      name,
      description,
      inputSchema: dialect.sendsToolSchemas ? {} : toolSchemaOf(parameters),
    })),
    responseFormat: schema && { type: "json", schema },
    maxOutputTokens: request.maxTokens,
    stopSequences: stop?.length ? stop : undefined,
    temperature,
    topP,
    topK,
    presencePenalty,
    frequencyPenalty,
    seed,
    providerOptions: dialect.chatOptions(call.provider, request),
    abortSignal: call.signal,
  };
}

async function ask(call: Call, dialect: Dialect, request: ChatRequest, onText?: OnText): Promise<ChatReply> {
  const { provider, signal } = call;
  const reply = new ReplyBuilder(call, request.model, onText);
  const transport = new Transport(provider, dialect.sieve?.(reply, request) ?? ((event) => event));
  try {
    const model = dialect.chatModel(provider, request, transport.fetch);
    const options = await optionsOf(call, dialect, request);
    try {
      for await (const part of (await model.doStream(options)).stream) reply.addPart(part);
    } catch (error) {
      if (!(error instanceof WholeReply)) throw error;
      reply.addWhole(await model.doGenerate(options));
    }
    return reply.finish();
  } catch (error) {
    signal.throwIfAborted();
    throw toFailure(provider, error);
  } finally {
    transport.close();
  }
}

/** Servers differ in whether they take a schema, and which. Nothing but a refusal tells. */
function refusesSchema(error: NodeError): boolean {
  return (error.code === "model.unsupported" || isBadRequest(error)) && ABOUT_THE_SCHEMA.test(error.message);
}

export async function chat(call: Call, request: ChatRequest, onText?: OnText): Promise<ChatReply> {
  const dialect = await loadDialect(call.provider.protocol);
  const { schema } = request;
  if (schema === undefined) return ask(call, dialect, request, onText);

  if (dialect.takesSchema(call.provider, request, schema)) {
    let hasSpoken = false;
    try {
      return await ask(call, dialect, request, (text) => {
        hasSpoken ||= text !== "";
        onText?.(text);
      });
    } catch (error) {
      if (call.signal.aborted || hasSpoken || !refusesSchema(error as NodeError)) throw error;
    }
  }
  return ask(call, dialect, { ...request, schema: undefined }, onText);
}
