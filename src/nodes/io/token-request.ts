import { describeRequest } from "../../adapters/http/failures.js";
import { statusFailure } from "../../adapters/http/status.js";
import { NodeError } from "../../errors/node-error.js";
import type { Cancellation, HttpClient, HttpReply, HttpRequest } from "../../graph/http-client.js";
import { toNumber } from "../../values/convert.js";
import { isObject, type JsonObject } from "../../values/json.js";
import type { ClientCredentials } from "./http-auth-config.js";
import { basicCredentials, parseUrl, USER_AGENT } from "./http-request.js";

export interface Grant {
  token: string;
  /** Infinite where the server doesn't say. */
  lifetimeMs: number;
}

const NO_TOKEN = "No OAuth2 token was obtained:";

/** RFC 6749, appendix A.12. */
const ACCESS_TOKEN = /^[\x20-\x7e]+$/;

/** RFC 6749, section 2.3.1: unlike in plain basic authentication, both parts are form-encoded first. */
export function clientCredentialsOf({ clientId, clientSecret }: ClientCredentials): string {
  const encode = (text: string): string => new URLSearchParams({ "": text }).toString().slice(1);
  return basicCredentials(encode(clientId), encode(clientSecret));
}

/** The client credentials grant of RFC 6749, section 4.4. */
export async function requestToken(http: HttpClient, client: ClientCredentials, signal: Cancellation): Promise<Grant> {
  const request = buildTokenRequest(client, signal);
  const reply = await http.request(request).catch((error: unknown) => {
    if (!(error instanceof NodeError)) throw error;
    throw new NodeError(error.code, `${NO_TOKEN} ${error.message}`, { retryable: error.retryable });
  });
  return readGrant(request, reply);
}

function buildTokenRequest(client: ClientCredentials, signal: Cancellation): HttpRequest {
  const url = parseUrl(client.tokenUrl);
  if (url === undefined) {
    throw new NodeError("http.request", '"auth.tokenUrl" must be a whole URL that begins with http:// or https://.');
  }
  const headers: HttpRequest["headers"] = {
    "user-agent": USER_AGENT,
    accept: "application/json",
    "content-type": "application/x-www-form-urlencoded",
  };
  const form = new URLSearchParams({ grant_type: "client_credentials", ...client.params });
  if (client.scope) form.set("scope", client.scope);
  if (client.clientAuth === "body") {
    form.set("client_id", client.clientId);
    form.set("client_secret", client.clientSecret);
  } else {
    headers.authorization = `Basic ${clientCredentialsOf(client)}`;
  }
  return { url, method: "POST", headers, body: form.toString(), signal };
}

function fieldsOf({ body }: HttpReply): JsonObject {
  try {
    const fields: unknown = JSON.parse(new TextDecoder().decode(body));
    return isObject(fields) ? fields : {};
  } catch {
    return {};
  }
}

/** A failure shows only the standard's two error fields, since anything else in the reply might be a token. */
function readGrant(request: HttpRequest, reply: HttpReply): Grant {
  const { access_token: token, token_type: type, expires_in: seconds, error, error_description } = fieldsOf(reply);
  const isBearer = typeof type !== "string" || type.toLowerCase() === "bearer";
  if (reply.status < 300 && typeof token === "string" && ACCESS_TOKEN.test(token) && isBearer) {
    return { token, lifetimeMs: (toNumber(seconds) ?? Number.POSITIVE_INFINITY) * 1000 };
  }

  const stated = [error, error_description].filter((part) => typeof part === "string").join(": ");
  const found = stated || (isBearer ? 'no valid "access_token"' : 'a "token_type" other than Bearer');
  const { retryable, retryAfterMs } = statusFailure(request, reply, null);
  throw new NodeError("http.auth", `${NO_TOKEN} ${describeRequest(request)} answered ${reply.status} with ${found}.`, {
    details: { status: reply.status, error: typeof error === "string" ? error : null },
    retryable,
    retryAfterMs,
  });
}
