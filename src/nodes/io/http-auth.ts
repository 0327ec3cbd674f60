import type { HttpReply, HttpRequest } from "../../graph/http-client.js";
import type { NodeContext } from "../../graph/node-type.js";
import type { Auth, ClientCredentials } from "./http-auth-config.js";
import { basicCredentials, notSent, setHeaders } from "./http-request.js";
import { tokensOf } from "./token-cache.js";
import { clientCredentialsOf } from "./token-request.js";

type Context = Pick<NodeContext<unknown>, "http" | "tenant" | "cancellation" | "hide">;

/** Sends a request under the node's `auth`. */
export function sendWithAuth(context: Context, request: HttpRequest, auth: Auth): Promise<HttpReply> {
  if (request.headers.authorization !== undefined) {
    throw notSent(request, 'Beside "auth", it has an Authorization header or a user in its URL. Keep only one.');
  }
  if (auth.type === "oauth2") return sendAsClient(context, request, auth);
  if (auth.type === "bearer") return send(context, request, `Bearer ${auth.token.trim()}`);

  if (auth.username.includes(":")) throw notSent(request, "In basic authentication, a username can't hold a colon.");
  const credentials = basicCredentials(auth.username, auth.password ?? "");
  context.hide(credentials);
  return send(context, request, `Basic ${credentials}`);
}

function send({ http }: Context, request: HttpRequest, authorization: string): Promise<HttpReply> {
  setHeaders(request, { authorization });
  return http.request(request);
}

async function sendAsClient(context: Context, request: HttpRequest, client: ClientCredentials): Promise<HttpReply> {
  const tokens = tokensOf(context.http);
  context.hide(clientCredentialsOf(client));

  const sendOnce = async (): Promise<HttpReply> => {
    const token = await tokens.obtain(context.tenant, client, context.cancellation);
    context.hide(token);
    const reply = await send(context, request, `Bearer ${token}`);
    if (reply.status === 401) tokens.discard(context.tenant, client, token);
    return reply;
  };
  const reply = await sendOnce();
  return reply.status === 401 ? sendOnce() : reply;
}
