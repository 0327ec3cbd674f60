import type { JsonObject } from "../../src/values/json.js";
import type { ApiServer, Reply } from "./api-server.js";
import { chain, node } from "./graph.js";

/** A chain whose `start` has a webhook with these fields. */
export function hooked(trigger: object = {}, nodes: Record<string, JsonObject> = {}, inputs?: object[]): JsonObject {
  return chain({
    start: node("start", { ...(inputs && { inputs }), triggers: [{ type: "webhook", ...trigger }] }),
    ...nodes,
  });
}

/** Posts a body, and gives the answer's status and JSON. A plain object goes as JSON. */
export async function send(
  url: string,
  body: object | string = {},
  headers: Record<string, string> = {},
): Promise<[number, Reply]> {
  const isJson = body.constructor === Object;
  const response = await fetch(url, {
    method: "POST",
    body: isJson ? JSON.stringify(body) : (body as BodyInit),
    headers: { ...(isJson && { "content-type": "application/json" }), ...headers },
  });
  return [response.status, await response.json()];
}

export async function publishHook(api: ApiServer, document: JsonObject) {
  const id = await api.create(document);
  const { webhookUrl: path } = await api.ask("query($id: ID!) { workflow(id: $id) { webhookUrl } }", { id });
  const runs = async () =>
    (await api.runtime.executions.list("default", { workflowId: id })).edges.map((edge) => edge.node);
  return { id, path: path as string, url: api.origin + path, runs };
}
