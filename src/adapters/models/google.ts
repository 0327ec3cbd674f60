import { createGoogleGenerativeAI, type GoogleGenerativeAIProvider } from "@ai-sdk/google";
import { NodeError } from "../../errors/node-error.js";
import { quote } from "../../graph/diagnostic.js";
import type { ToolSpec } from "../../graph/tools.js";
import { isObject, type JsonObject } from "../../values/json.js";
import type { Dialect } from "./dialect.js";
import type { Provider } from "./provider.js";
import { hasType, subschemasOf, toolSchemaOf } from "./schemas.js";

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

/** The SDK would send Google's subset of OpenAPI, which has no open object, no untyped value and few formats. */
function withToolSchemas(fetch: Provider["fetch"], tools: ToolSpec[] = []): Provider["fetch"] {
  if (tools.length === 0) return fetch;
  const functionDeclarations = tools.map(({ name, description, parameters }) => ({
    name,
    description,
    parametersJsonSchema: toolSchemaOf(parameters),
  }));
  return (url, init) => {
    const body = { ...(JSON.parse(String(init?.body)) as JsonObject), tools: [{ functionDeclarations }] };
    return fetch(url, { ...init, body: JSON.stringify(body) });
  };
}

/** In that subset an object has only the keys that it names, and the SDK drops `nullable` and reads `true` as a type. */
function losesAnswers(schema: JsonObject): boolean {
  const { properties, additionalProperties, patternProperties, items, nullable } = schema;
  const named = isObject(properties) ? Object.values(properties) : [];
  const isOpen = hasType(schema, "object") && (named.length === 0 || !!additionalProperties || !!patternProperties);
  return isOpen || nullable === true || [items, ...named].includes(true);
}

export const google: Dialect = {
  chatModel: (provider, { model, tools }, fetch) =>
    connect(provider, withToolSchemas(fetch, tools)).languageModel(inPath(model)),
  chatOptions: (_provider, { options = {} }) => ({ google: options }),
  embedder: (provider, { model, purpose, dimensions }, fetch) => ({
    model: connect(provider, fetch).embeddingModel(inPath(model)),
    options: { google: { taskType: TASK_TYPES[purpose], outputDimensionality: dimensions } },
    maxTexts: EMBEDDING_BATCH_TEXTS,
    maxBytes: Infinity,
  }),
  takesSchema: (_provider, { model, tools }, schema) =>
    (!tools?.length || !BEFORE_GEMINI_3.test(model)) && ![schema, ...subschemasOf(schema)].some(losesAnswers),
  takesCallId: (id) => id !== "",
  // It would need the image's type, which a URL doesn't tell.
  fetchesImages: false,
  hasSystemApart: true,
  sendsToolSchemas: true,
};
