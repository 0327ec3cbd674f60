import type { Dispatcher } from "undici";
import type { HttpReply, HttpRequest } from "../../graph/http-client.js";
import type { Limits } from "../../values/limits.js";
import type { Connection, ConnectionPool } from "./connection-pool.js";
import { ACCEPTED_ENCODINGS } from "./content-encoding.js";
import { replyTooLarge } from "./failures.js";

/** These describe the transfer, which is ours to arrange. They turn up among headers copied from another request. */
const TRANSFER_HEADERS = new Set(["content-length", "transfer-encoding", "keep-alive", "upgrade", "expect"]);

/** Sends one request and gathers its reply as it came: no redirect is followed, and nothing is decoded. */
export function exchange(pool: ConnectionPool, limits: Limits, request: HttpRequest): Promise<HttpReply> {
  return new Promise((resolve, reject) => {
    const { url, signal } = request;
    signal.throwIfAborted();
    const connection = pool.take(url);
    const handler = new ReplyHandler(pool, connection, limits, request, resolve, reject);
    signal.addEventListener("abort", handler);
    connection.client.dispatch(toDispatch(request), handler);
  });
}

export function toDispatch({ url, method, headers, body }: HttpRequest): Dispatcher.DispatchOptions {
  return { path: url.pathname + url.search, method, headers: toSend(headers), body };
}

/** Names and values in turn, which is the form that undici reads fastest. */
function toSend(headers: HttpRequest["headers"]): string[] {
  const list: string[] = [];
  for (const name in headers) {
    if (!TRANSFER_HEADERS.has(name)) list.push(name, headers[name] as string);
  }
  if (headers["accept-encoding"] === undefined) {
    // A part of a compressed body could not be decoded.
    list.push("accept-encoding", headers.range === undefined ? ACCEPTED_ENCODINGS : "identity");
  }
  return list;
}

/** Listens to both undici and the signal. It is a class so that a request costs one object and no closures. */
class ReplyHandler implements Dispatcher.DispatchHandler {
  private status = 0;
  private headers: HttpReply["headers"] | undefined;
  private readonly chunks: Buffer[] = [];
  private size = 0;
  private settled = false;

  constructor(
    private readonly pool: ConnectionPool,
    private readonly connection: Connection,
    private readonly limits: Limits,
    private readonly request: HttpRequest,
    private readonly resolve: (reply: HttpReply) => void,
    private readonly reject: (reason: unknown) => void,
  ) {}

  /** undici tells its current handler interface from the deprecated one by this method. */
  onRequestStart(): void {}

  onResponseStart(_controller: unknown, status: number, headers: Dispatcher.ResponseData["headers"]): void {
    if (status < 200) return;
    this.status = status;
    this.headers = headers as HttpReply["headers"];
    if (this.request.method === "HEAD") return;

    const length = Number(headers["content-length"]);
    if ((status === 204 || status === 304) && length > 0) {
      // These have no body whatever length they state, and undici would take that for a reply cut short.
      this.succeed({ reusable: false });
    } else if (length > this.limits.maxValueBytes) {
      this.fail(replyTooLarge(this.limits));
    }
  }

  onResponseData(_controller: unknown, chunk: Buffer): void {
    this.size += chunk.length;
    if (this.size > this.limits.maxValueBytes) this.fail(replyTooLarge(this.limits));
    else this.chunks.push(chunk);
  }

  onResponseEnd(): void {
    this.succeed({ reusable: true });
  }

  onResponseError(_controller: unknown, error: Error): void {
    this.fail(error);
  }

  /** The signal has aborted. */
  handleEvent(): void {
    this.fail(this.request.signal.reason);
  }

  private succeed({ reusable }: { reusable: boolean }): void {
    if (!this.settle(reusable)) return;
    const { status, headers = {}, chunks } = this;
    this.resolve({ status, headers, body: chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks) });
  }

  private fail(reason: unknown): void {
    if (this.settle(false)) this.reject(reason);
  }

  /** Gives the connection back, and tells whether this was the first outcome. */
  private settle(reusable: boolean): boolean {
    if (this.settled) return false;
    this.settled = true;
    this.request.signal.removeEventListener("abort", this);
    if (reusable) this.pool.release(this.connection);
    else void this.pool.discard(this.connection);
    return true;
  }
}
