import type { CallToolResult, Client, RequestOptions } from "@modelcontextprotocol/client";
import type { Closable } from "../../graph/node-type.js";
import type { ToolSpec } from "../../graph/tools.js";
import type { JsonObject } from "../../values/json.js";
import type { Endpoint } from "./channel.js";
import { SessionExpired } from "./failures.js";
import { NO_TIMEOUT_MS, Session } from "./session.js";

/** An execution's use of one MCP server. It connects at the first call, and again whenever the session is lost. */
export class McpConnection implements Closable {
  isClosed = false;
  private current: Session | undefined;
  private readonly sessions = new Set<Session>();

  constructor(private readonly endpoint: Endpoint) {}

  /** Fails with a `NodeError`, or with the signal's reason. An abort cancels the call on the server. */
  callTool(name: string, args: JsonObject, signal: AbortSignal): Promise<CallToolResult> {
    return this.use(signal, (client, options) => client.callTool({ name, arguments: args }, options));
  }

  async listTools(signal: AbortSignal): Promise<ToolSpec[]> {
    const { tools } = await this.use(signal, (client, options) => client.listTools(undefined, options));
    return tools.map(({ name, title, description, inputSchema }) => ({
      name,
      description: description ?? title ?? "",
      parameters: inputSchema as JsonObject,
    }));
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await Promise.all([...this.sessions].map((session) => session.close()));
  }

  private async use<Result>(
    signal: AbortSignal,
    send: (client: Client, options: RequestOptions) => Promise<Result>,
  ): Promise<Result> {
    for (let isRepeat = false; ; isRepeat = true) {
      signal.throwIfAborted();
      const session = this.take();
      try {
        return await send(await unlessAborted(session.client, signal), { signal, timeout: NO_TIMEOUT_MS });
      } catch (error) {
        signal.throwIfAborted();
        const failure = session.explain(error);
        if (!(failure instanceof SessionExpired)) throw failure;
        session.retire();
        // The server has not read the request, so sending it again repeats nothing.
        if (isRepeat) throw failure;
      } finally {
        this.giveBack(session);
      }
    }
  }

  private take(): Session {
    if (!this.current?.takesCalls) {
      if (this.current) this.closeIfUnused(this.current);
      this.current = new Session(this.endpoint);
      this.sessions.add(this.current);
    }
    this.current.users++;
    return this.current;
  }

  private giveBack(session: Session): void {
    session.users--;
    if (this.isClosed || !session.isWorthKeeping) this.closeIfUnused(session);
  }

  private closeIfUnused(session: Session): void {
    if (session.users === 0) void session.close().then(() => this.sessions.delete(session));
  }
}

function unlessAborted<Value>(promise: Promise<Value>, signal: AbortSignal): Promise<Value> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    signal.addEventListener("abort", abort, { once: true });
    void promise.then(resolve, reject).then(() => signal.removeEventListener("abort", abort));
  });
}
