import { Readable } from "node:stream";
import type { Dispatcher } from "undici";
import type { HttpReply, HttpRequest } from "../../graph/http-client.js";
import type { Connection, ConnectionPool } from "./connection-pool.js";
import { toDispatch } from "./exchange.js";
import type { ReplyHead } from "./redirects.js";

/** A reply whose body is still arriving, as it was sent. Destroying an unfinished body closes its socket. */
export interface OpenReply extends ReplyHead {
  statusText: string;
  body: Readable;
}

/** Sends one request, and gives its reply as soon as the headers are in. No redirect is followed. */
export function openExchange(pool: ConnectionPool, request: HttpRequest): Promise<OpenReply> {
  return new Promise((resolve, reject) => {
    request.signal.throwIfAborted();
    const connection = pool.take(request.url);
    const body = new ReplyBody(pool, connection, request, resolve);
    // This stays for the body's life, so one that fails with no reader throws nothing.
    body.on("error", reject);
    request.signal.addEventListener("abort", body);
    connection.client.dispatch(toDispatch(request), body);
  });
}

/** Listens to both undici and the signal, and holds the socket back while nobody reads. */
class ReplyBody extends Readable implements Dispatcher.DispatchHandler {
  private controller: Dispatcher.DispatchController | undefined;
  private isComplete = false;

  constructor(
    private readonly pool: ConnectionPool,
    private readonly connection: Connection,
    private readonly request: HttpRequest,
    private readonly resolve: (reply: OpenReply) => void,
  ) {
    super();
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.controller = controller;
  }

  onResponseStart(_: unknown, status: number, headers: Dispatcher.ResponseData["headers"], statusText = ""): void {
    if (status >= 200) this.resolve({ status, statusText, headers: headers as HttpReply["headers"], body: this });
  }

  onResponseData(controller: Dispatcher.DispatchController, chunk: Buffer): void {
    if (chunk.length > 0 && !this.push(chunk)) controller.pause();
  }

  onResponseEnd(): void {
    if (this.destroyed) return;
    this.isComplete = true;
    this.pool.release(this.connection);
    this.push(null);
  }

  onResponseError(_: unknown, error: Error): void {
    this.destroy(error);
  }

  /** The signal has aborted. Its reason may be anything, so the caller reads that from the signal. */
  handleEvent(): void {
    this.destroy(new Error("the request was aborted"));
  }

  override _read(): void {
    if (!this.isComplete) this.controller?.resume();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.request.signal.removeEventListener("abort", this);
    if (!this.isComplete) void this.pool.discard(this.connection);
    done(error);
  }
}
