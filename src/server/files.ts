import type { IncomingMessage } from "node:http";
import { Readable } from "node:stream";
import type { ReadableStream } from "node:stream/web";
import { create as attachmentNamed } from "content-disposition";
import type { Plugin } from "graphql-yoga";
import { plainName, safeMediaType } from "../adapters/http/file-headers.js";
import { NodeError } from "../errors/node-error.js";
import { notFound, StepgraphError } from "../errors/stepgraph-error.js";
import type { Files } from "../graph/files.js";
import { ROUTE_SCOPES } from "../graphql/access.js";
import { requireScope } from "../runtime/access/caller.js";
import { describeLimit, type Limits } from "../values/limits.js";
import { checkBodySize, readBody } from "./body.js";
import { HttpRefusal } from "./refusal.js";
import { pathOf, type Service } from "./service.js";

const FILES_PATH = "/files";
const MULTIPART = /^multipart\/form-data\s*(;|$)/i;

/** What curl calls a body whose type it wasn't told. */
const UNSTATED_TYPE = "application/x-www-form-urlencoded";

const STATUSES: Record<string, number> = {
  BAD_USER_INPUT: 400,
  UNAUTHENTICATED: 401,
  FORBIDDEN: 403,
  NOT_FOUND: 404,
  UNAVAILABLE: 503,
};

interface Call {
  request: Request;
  /** Absent where the request came through `fetch`. */
  req: IncomingMessage | undefined;
  path: string;
  query: URLSearchParams;
}

interface Answer {
  status: number;
  headers: Record<string, string>;
  body: string | Uint8Array | null;
}

interface Upload {
  bytes: Uint8Array;
  name?: string;
  type: string;
}

function json(status: number, value: object, headers?: Record<string, string>): Answer {
  const body = JSON.stringify(value);
  return { status, headers: { "content-type": "application/json; charset=utf-8", ...headers }, body };
}

function checkFileSize(bytes: number, limits: Limits): void {
  if (bytes <= limits.maxValueBytes) return;
  throw new HttpRefusal(413, "LIMIT_EXCEEDED", `The file is larger than ${describeLimit(limits, "maxValueBytes")}.`);
}

function bytesOf({ request, req }: Call, limits: Limits): Promise<Buffer> {
  if (req?.readableEnded) {
    // What a body parser leaves is no longer the file's own bytes.
    throw new Error(`The host's middleware has read an upload. Mount ${FILES_PATH} before any body parser.`);
  }
  return readBody(req ?? (request.body ? Readable.fromWeb(request.body as ReadableStream) : Readable.from([])), limits);
}

async function onlyFileOf(body: Uint8Array, type: string): Promise<Upload> {
  const form = await new Response(body as BodyInit, { headers: { "content-type": type } }).formData().catch(() => {
    throw new StepgraphError("BAD_USER_INPUT", "The body claims to be multipart/form-data and is not.");
  });
  const files = [...form.values()].filter((value) => typeof value !== "string");
  const [file] = files;
  if (file === undefined || files.length > 1) {
    throw new StepgraphError("BAD_USER_INPUT", `The form holds ${files.length} files. Send one in each request.`);
  }
  return { bytes: new Uint8Array(await file.arrayBuffer()), name: file.name, type: file.type };
}

function requireName(given: string | undefined): string {
  const name = plainName(given ?? "");
  if (name !== "") return name;
  throw new StepgraphError("BAD_USER_INPUT", `Name the file, as in POST ${FILES_PATH}?name=orders.csv.`);
}

async function upload(call: Call, files: Files, limits: Limits): Promise<Answer> {
  const { request, query } = call;
  const type = request.headers.get("content-type") ?? "";
  const length = Number(request.headers.get("content-length"));
  checkBodySize(length, limits);

  let sent: Upload;
  if (MULTIPART.test(type)) {
    sent = await onlyFileOf(await bytesOf(call, limits), type);
  } else {
    checkFileSize(length, limits);
    const name = requireName(query.get("name") ?? undefined);
    sent = { name, type: type === UNSTATED_TYPE ? "" : type, bytes: await bytesOf(call, limits) };
  }
  checkFileSize(sent.bytes.length, limits);
  const name = requireName(query.get("name") ?? sent.name);
  return json(201, await files.write(sent.bytes, { name, type: safeMediaType(query.get("type") ?? sent.type) }));
}

async function download({ request, path, query }: Call, files: Files): Promise<Answer> {
  const $file = path.slice(FILES_PATH.length + 1);
  const name = plainName(query.get("name") ?? "") || $file;
  const type = safeMediaType(query.get("type"));
  const bytes = await files.read({ $file, name, type, size: 0 }).catch((error: unknown) => {
    throw error instanceof NodeError ? notFound("file", $file) : error;
  });
  // Whatever a file holds, a browser must never run it as a page of this origin.
  const headers = {
    "content-type": type,
    "content-length": String(bytes.length),
    "content-disposition": attachmentNamed(name),
    "content-security-policy": "sandbox",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
  };
  return { status: 200, headers, body: request.method === "HEAD" ? null : bytes };
}

async function route(call: Call, { runtime, authenticate, callers, activity }: Service): Promise<Answer> {
  const { method, headers } = call.request;
  const caller = await authenticate(headers.get("authorization"));
  const files = runtime.filesOf(caller.tenant);
  activity.assertOpen();
  callers.countRequest(caller);
  if (call.path === FILES_PATH) {
    requireScope(caller, ROUTE_SCOPES.upload, "Uploading a file");
    if (method === "POST") return upload(call, files, runtime.limits);
    throw new HttpRefusal(405, "BAD_USER_INPUT", "Upload a file by POST.", { allow: "POST" });
  }
  requireScope(caller, ROUTE_SCOPES.download, "Downloading a file");
  if (method === "GET" || method === "HEAD") return download(call, files);
  throw new HttpRefusal(405, "BAD_USER_INPUT", "Download a file by GET.", { allow: "GET, HEAD" });
}

/** A refusal has the shape of GraphQL's, so that a client reads both alike. */
async function answer(call: Call, service: Service): Promise<Answer> {
  service.activity.begin();
  try {
    return await route(call, service);
  } catch (error) {
    const { message, extensions } = service.presentError(error);
    const refusal = error instanceof HttpRefusal ? error : undefined;
    const status = refusal?.status ?? STATUSES[String(extensions.code)] ?? 500;
    const headers = status === 401 ? { "www-authenticate": "Bearer" } : refusal?.headers;
    return json(status, { errors: [{ message, extensions }] }, headers);
  } finally {
    service.activity.end();
  }
}

/** Serves `POST /files` and `GET /files/<$file>`, under the same key as GraphQL. */
export function useFiles(service: Service): Plugin {
  return {
    onRequest({ request, url, serverContext, fetchAPI, endResponse }): void | Promise<void> {
      const path = pathOf(url.pathname);
      if (path !== FILES_PATH && !path.startsWith(`${FILES_PATH}/`)) return;
      const { req } = serverContext as { req?: IncomingMessage };
      return answer({ request, req, path, query: new URLSearchParams(url.search) }, service).then(({ body, ...init }) =>
        endResponse(new fetchAPI.Response(body as BodyInit, init)),
      );
    },
  };
}
