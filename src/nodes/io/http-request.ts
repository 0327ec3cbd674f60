import { unescape as percentDecode } from "node:querystring";
import { describeRequest } from "../../adapters/http/failures.js";
import { isHttpUrl } from "../../adapters/http/redirects.js";
import { NodeError } from "../../errors/node-error.js";
import type { HttpRequest } from "../../graph/http-client.js";
import type { NodeContext } from "../../graph/node-type.js";
import { isObject, type JsonObject, setOwn } from "../../values/json.js";
import type { Fields, FormFields, HttpConfig } from "./http-config.js";

export const USER_AGENT = "Stepgraph";

const BODY_FIELDS = ["json", "form", "text", "file"];
const MULTIPART = /^multipart\/form-data/i;
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const HEADER_VALUE = /^[\t\x20-\x7e\x80-\xff]*$/;

// The URL is not quoted: in one that can't be read, nothing tells the host from a password.
const BAD_URL = '"url" must be a whole URL that begins with http:// or https://, such as https://example.com/orders.';

/** The problems of a config that show before its templates are filled in. */
export function checkRequest({ url, method }: JsonObject, isSet: (field: string) => boolean): string[] {
  const problems: string[] = [];
  if (typeof url === "string" && !url.includes("{{") && parseUrl(url) === undefined) problems.push(BAD_URL);

  const bodies = BODY_FIELDS.filter((field) => isSet(field));
  if (bodies.length > 1) {
    problems.push(`A request has one body: keep only one of ${bodies.map((field) => `"${field}"`).join(", ")}.`);
  }
  if (bodies.length > 0 && typeof method === "string" && forbidsBody(method.toUpperCase())) {
    problems.push(bodyRefusal(method.toUpperCase()));
  }
  return problems;
}

/** Whether the body is a file or multipart, which take time to put together. */
export function isUpload({ file, form, headers }: HttpConfig): boolean {
  return file !== undefined || (form !== undefined && isMultipart(form, headers));
}

function isMultipart(form: FormFields, headers: Fields = {}): boolean {
  const isAskedFor = ([name, value]: [string, unknown]): boolean =>
    name.toLowerCase() === "content-type" && MULTIPART.test(String(value));
  return Object.values(form).flat().some(isObject) || Object.entries(headers).some(isAskedFor);
}

/** Throws `http.request` for a config that makes no valid request. An upload's body is left to `loadBody`. */
export function buildRequest(
  { config, idempotencyKey, cancellation }: NodeContext<HttpConfig>,
  uploads: boolean,
): HttpRequest {
  const url = parseUrl(config.url);
  if (url === undefined) throw new NodeError("http.request", BAD_URL);
  if (config.query !== undefined) addQuery(url, config.query);

  const headers: HttpRequest["headers"] = { "user-agent": USER_AGENT, accept: "application/json, */*;q=0.8" };
  const request: HttpRequest = { url, method: "GET", headers, body: undefined, signal: cancellation };
  if (!uploads) setBody(request, config);
  const hasBody = uploads || request.body !== undefined;
  const method = config.method?.toUpperCase() ?? (hasBody ? "POST" : "GET");
  request.method = method;
  if (hasBody && forbidsBody(method)) throw notSent(request, bodyRefusal(method));

  if (method === "POST" || method === "PATCH") headers["idempotency-key"] = idempotencyKey;
  if (url.username !== "" || url.password !== "") moveCredentialsToHeader(request);
  // Last, so that the user's own replace all of the above.
  if (config.headers !== undefined) setHeaders(request, config.headers);
  return request;
}

export function parseUrl(text: string): URL | undefined {
  const url = URL.parse(text);
  return url !== null && isHttpUrl(url) ? url : undefined;
}

function forbidsBody(method: string): boolean {
  return method === "GET" || method === "HEAD";
}

function bodyRefusal(method: string): string {
  return `A ${method} request can't have a body: use "query" for its values, or another "method".`;
}

export function notSent(request: HttpRequest, reason: string): NodeError {
  return new NodeError("http.request", `${describeRequest(request)} was not sent. ${reason}`);
}

function setBody(request: HttpRequest, { json, form, text }: HttpConfig): void {
  if (json !== undefined) {
    request.body = JSON.stringify(json);
    request.headers["content-type"] = "application/json";
  } else if (form !== undefined) {
    request.body = encodeFields(form as Fields);
    request.headers["content-type"] = "application/x-www-form-urlencoded";
  } else if (text !== undefined) {
    request.body = text;
    request.headers["content-type"] = "text/plain; charset=utf-8";
  }
}

/** The URL's own query stays as it was written, since a signature may cover it. */
function addQuery(url: URL, query: Fields): void {
  // Every server reads %20 as a space; not all read a plus as one.
  const added = encodeFields(query).replaceAll("+", "%20");
  if (added !== "") url.search = url.search === "" ? added : `${url.search}&${added}`;
}

function encodeFields(fields: Fields): string {
  const encoded = new URLSearchParams();
  for (const [name, value] of Object.entries(fields)) {
    for (const text of textsOf(value)) encoded.append(name, text);
  }
  return encoded.toString();
}

function textsOf(value: Fields[string]): string[] {
  return (Array.isArray(value) ? value : [value]).filter((item) => item !== null).map(String);
}

export function basicCredentials(username: string, password: string): string {
  return Buffer.from(`${username}:${password}`).toString("base64");
}

function moveCredentialsToHeader({ url, headers }: HttpRequest): void {
  headers.authorization = `Basic ${basicCredentials(percentDecode(url.username), percentDecode(url.password))}`;
  url.username = "";
  url.password = "";
}

export function setHeaders(request: HttpRequest, headers: Fields): void {
  for (const [written, value] of Object.entries(headers)) {
    const texts = textsOf(value);
    if (texts.length === 0) continue;
    if (!HEADER_NAME.test(written)) {
      throw notSent(request, `${JSON.stringify(written)} can't name a header: use letters, digits and hyphens.`);
    }
    const name = written.toLowerCase();
    const text = texts.join(name === "cookie" ? "; " : ", ");
    if (!HEADER_VALUE.test(text)) {
      const flaw = /[\r\n]/.test(text) ? "a line break" : "a control character or one outside Latin-1";
      throw notSent(request, `The header "${written}" holds ${flaw}. Remove or encode it.`);
    }
    setOwn(request.headers, name, text);
  }
}
