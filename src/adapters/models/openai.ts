import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { APICallError, type LanguageModelV3Message } from "@ai-sdk/provider";
import { NodeError } from "../../errors/node-error.js";
import { messageOf } from "../../errors/stepgraph-error.js";
import type { Files } from "../../graph/files.js";
import type { ChatReply, Message, Models, ModelUsage, ToolCall } from "../../graph/models.js";

async function convert(message: Message, files: Files): Promise<LanguageModelV3Message> {
  if (message.role === "system") return message;
  if (message.role === "tool") {
    const output = { type: "text" as const, value: message.content };
    return {
      role: "tool",
      content: [{ type: "tool-result", toolCallId: message.toolCallId, toolName: message.name, output }],
    };
  }
  if (message.role === "assistant") {
    const calls = (message.toolCalls ?? []).map((call) => ({
      type: "tool-call" as const,
      toolCallId: call.id,
      toolName: call.name,
      input: call.arguments,
    }));
    return { role: "assistant", content: [{ type: "text", text: message.content }, ...calls] };
  }
  const parts =
    typeof message.content === "string" ? [{ type: "text" as const, text: message.content }] : message.content;
  const content = parts.map(async (part) => {
    if (part.type === "text") return part;
    if (part.type === "image") return { type: "file" as const, mediaType: "image/*", data: new URL(part.url) };
    return { type: "file" as const, mediaType: part.file.type, data: await files.read(part.file) };
  });
  return { role: "user", content: await Promise.all(content) };
}

function failureOf(error: unknown, signal: AbortSignal): unknown {
  if (signal.aborted) return signal.reason;
  if (error instanceof NodeError) return error;
  if (!APICallError.isInstance(error) || (error.statusCode ?? 0) < 400)
    return new NodeError("model.network", messageOf(error), { retryable: true });
  const retryAfterMs = Number(error.responseHeaders?.["retry-after"]) * 1000 || undefined;
  return new NodeError("model.status", error.message, {
    retryable: error.isRetryable,
    retryAfterMs,
    details: { status: error.statusCode },
  });
}

export function compatibleModels(
  baseURL: string,
  apiKey: string | undefined,
  fetch: typeof globalThis.fetch,
  files: Files,
): Models {
  const sdk = createOpenAICompatible({
    name: "openai",
    baseURL,
    apiKey,
    fetch,
    includeUsage: true,
    supportsStructuredOutputs: true,
  });
  const usageOf = (
    model: string,
    inputTokens = 0,
    outputTokens = 0,
    cachedInputTokens = 0,
    reasoningTokens = 0,
  ): ModelUsage => ({
    provider: "default",
    model,
    inputTokens,
    outputTokens,
    totalTokens: inputTokens + outputTokens,
    cachedInputTokens,
    reasoningTokens,
    cost: null,
  });
  return {
    async chat(request, signal, onText): Promise<ChatReply> {
      try {
        const { stream } = await sdk.chatModel(request.model).doStream({
          ...request,
          maxOutputTokens: request.maxTokens,
          stopSequences: request.stop,
          prompt: await Promise.all(request.messages.map((message) => convert(message, files))),
          tools: request.tools?.map(({ name, description, parameters }) => ({
            type: "function",
            name,
            description,
            inputSchema: parameters,
          })),
          responseFormat: request.schema && { type: "json", schema: request.schema },
          providerOptions: { openai: { strictJsonSchema: false, ...request.options } },
          abortSignal: signal,
        });
        let content = "";
        let reasoning = "";
        const toolCalls: ToolCall[] = [];
        for await (const part of stream) {
          if (part.type === "text-delta") {
            content += part.delta;
            onText?.(part.delta);
          } else if (part.type === "reasoning-delta") reasoning += part.delta;
          else if (part.type === "tool-call")
            toolCalls.push({ id: part.toolCallId, name: part.toolName, arguments: part.input });
          else if (part.type === "finish" && part.finishReason.raw !== undefined) {
            const { inputTokens, outputTokens } = part.usage;
            return {
              message: { role: "assistant", content, ...(toolCalls.length > 0 && { toolCalls }) },
              reasoning,
              finishReason: part.finishReason.unified.replace("-", "_") as ChatReply["finishReason"],
              usage: usageOf(
                request.model,
                inputTokens.total,
                outputTokens.total,
                inputTokens.cacheRead,
                outputTokens.reasoning,
              ),
            };
          }
        }
        throw new NodeError("model.incomplete", "The stream ended before the reply was complete.", { retryable: true });
      } catch (error) {
        throw failureOf(error, signal);
      }
    },
    async embed({ model, texts, dimensions }, signal): ReturnType<Models["embed"]> {
      try {
        const reply = await sdk
          .embeddingModel(model)
          .doEmbed({ values: texts, abortSignal: signal, providerOptions: { openai: { dimensions } } });
        return { vectors: reply.embeddings, usage: usageOf(model, reply.usage?.tokens) };
      } catch (error) {
        throw failureOf(error, signal);
      }
    },
  };
}
