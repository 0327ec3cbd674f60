import { SCOPES, type Scope } from "../../src/runtime/access/caller.js";
import { type ApiServer, clientOf, type Reply } from "./api-server.js";

export type Client = ReturnType<typeof clientOf>;

/** A client with a new key, which `maker` makes. */
export async function withKey(maker: Client | ApiServer, scopes: readonly Scope[] = SCOPES, input: object = {}) {
  const { id, secret } = await maker.mutate("createApiKey", { scopes, ...input }, "id secret");
  return { ...clientOf(maker.origin, secret), id: id as string, secret: secret as string };
}

/** The value of an operation's root field, or the code of its error. */
export async function outcomeOf(client: Client | ApiServer, query: string): Promise<Reply> {
  const [{ data, errors }] = await client.send(query.startsWith("subscription") ? "sse" : "http", { query });
  return errors ? errors[0].extensions.code : Object.values(data)[0];
}

export function call(origin: string, key: string, path: string, body?: string): Promise<Response> {
  const headers = {
    authorization: `Bearer ${key}`,
    "content-type": "application/json",
    accept: "application/json, text/event-stream",
  };
  return fetch(origin + path, { method: body === undefined ? "GET" : "POST", headers, body });
}

export function rpc(method: string, params: object = {}): string {
  return JSON.stringify({ jsonrpc: "2.0", id: 1, method, params });
}
