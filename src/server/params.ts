import { messageOf, StepgraphError } from "../errors/stepgraph-error.js";
import { quote } from "../graph/diagnostic.js";
import { traceparentIn } from "../runtime/observe/trace-context.js";
import { isObject, type Json, type JsonObject } from "../values/json.js";
import { parseJson } from "../values/parse-json.js";

/** What a client sends to have one operation run, on any transport. */
export interface Params {
  query: string;
  variables?: JsonObject;
  operationName?: string;
  /** From `extensions`, since a socket's operations have no headers. */
  traceparent?: string;
}

const KEYS = new Set(["query", "variables", "operationName", "extensions"]);

function refuse(message: string): never {
  throw new StepgraphError("BAD_USER_INPUT", message);
}

/** `subject` begins the refusal, such as "The request's body". */
export function readJson(text: string, subject: string): Json {
  try {
    return parseJson(text);
  } catch (error) {
    // Some of V8's messages quote the text around the fault, which may be a secret.
    const reason = messageOf(error).replace(/^Unexpected token .*|^".*/s, "Text must be in double quotes");
    return refuse(`${subject} is not valid JSON. ${reason}.`);
  }
}

export function checkParams(params: Json | undefined): Params {
  if (!isObject(params)) return refuse('Send one operation as a JSON object: { "query": "…", "variables": { … } }.');
  const { query, variables = null, operationName = null, extensions = null } = params;
  for (const key in params) {
    if (!KEYS.has(key) && params[key] !== null) {
      refuse(`The request has the unknown key ${quote(key)}. It may have ${[...KEYS].join(", ")}.`);
    }
  }
  if (typeof query !== "string") return refuse("The request needs `query`, the text of a GraphQL operation.");
  if (variables !== null && !isObject(variables)) return refuse("`variables` must be an object.");
  if (operationName !== null && typeof operationName !== "string") return refuse("`operationName` must be text.");
  if (extensions !== null && !isObject(extensions)) return refuse("`extensions` must be an object.");
  const traceparent = traceparentIn(extensions);
  return { query, variables: variables ?? undefined, operationName: operationName || undefined, traceparent };
}

/** Those of a GET request. Other keys are ignored, since clients add their own to get past caches. */
export function paramsOfUrl(url: string): Params {
  const { searchParams } = new URL(url);
  const variables = searchParams.get("variables");
  return checkParams({
    query: searchParams.get("query"),
    variables: variables ? readJson(variables, "`variables`") : null,
    operationName: searchParams.get("operationName"),
  });
}
