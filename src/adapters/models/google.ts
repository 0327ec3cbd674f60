import { createGoogleGenerativeAI, type GoogleGenerativeAIProvider } from "@ai-sdk/google";
import { NodeError } from "../../errors/node-error.js";
import { quote } from "../../graph/diagnostic.js";
import type { Dialect } from "./dialect.js";
import type { Provider } from "./provider.js";

const MODEL_NAME = /^(?:\w+\/)?\w[\w.-]*$/;
/** These refuse a schema beside tools. */
const BEFORE_GEMINI_3 = /(^|\/)(gemini-[12]\b|gemma)/;
const EMBEDDING_BATCH_TEXTS = 100;
const TASK_TYPES = { query: "RETRIEVAL_QUERY", document: "RETRIEVAL_DOCUMENT" };

/** Given no key at all, the SDK would send the one in the server's environment. */
function connect({ baseUrl, apiKey = "", headers }: Provider, fetch: Provider["fetch"]): GoogleGenerativeAIProvider {
  return createGoogleGenerativeAI({ baseURL: baseUrl, apiKey, headers, fetch });
}

/** The SDK puts the name into the URL as it is. */
function inPath(model: string): string {
  if (MODEL_NAME.test(model)) return model.replace(/^models\//, "");
  throw new NodeError("model.request", `${quote(model)} is not the name of a Google model, such as gemini-2.5-flash.`);
}

export const google: Dialect = {
  chatModel: (provider, model, fetch) => connect(provider, fetch).languageModel(inPath(model)),
  chatOptions: (_provider, { options = {} }) => ({ google: options }),
  embedder: (provider, { model, purpose, dimensions }, fetch) => ({
    model: connect(provider, fetch).embeddingModel(inPath(model)),
    options: { google: { taskType: TASK_TYPES[purpose], outputDimensionality: dimensions } },
    maxTexts: EMBEDDING_BATCH_TEXTS,
    maxBytes: Infinity,
  }),
  takesSchema: (_provider, { model, tools }) => !tools?.length || !BEFORE_GEMINI_3.test(model),
  takesCallId: (id) => id !== "",
  // It would need the image's type, which a URL doesn't tell.
  fetchesImages: false,
  hasSystemApart: true,
};
