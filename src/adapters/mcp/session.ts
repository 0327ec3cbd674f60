import { Client, type ClientOptions } from "@modelcontextprotocol/client";
import type { NodeError } from "../../errors/node-error.js";
import { Channel, type ChannelKind, type Endpoint } from "./channel.js";
import { connectionLost, statusOf, toFailure } from "./failures.js";
import { IDENTITY } from "./identity.js";

/** The node's `timeoutMs` is the only deadline. This is the most that a timer takes. */
export const NO_TIMEOUT_MS = 2 ** 31 - 1;

const LEAVE_MS = 1500;
const MAX_LIST_PAGES = 100;

const CLIENT_OPTIONS: ClientOptions = {
  listMaxPages: MAX_LIST_PAGES,
  logger: {},
  // A server's schema for its own output is not compiled: one pattern in it could stall the process.
  jsonSchemaValidator: {
    getValidator: () => (data) => ({ valid: true, data: data as never, errorMessage: undefined }),
  },
};

/** How a server of HTTP+SSE answers a POST to its stream's URL. */
const NOT_STREAMABLE = new Set<number | undefined>([400, 404, 405]);

/** How an older server may answer a `server/discover`, where the SDK doesn't fall back by itself. */
function isUnknownProbe(failure: NodeError): boolean {
  return failure.code === "tool.protocol" || [404, 405, 406, 422, 500, 501].includes(statusOf(failure) ?? 0);
}

/** One connection to a server, in the newest revision and transport that the server speaks. */
export class Session {
  readonly client: Promise<Client>;
  /** The calls that are using it, or waiting for it to open. */
  users = 0;
  private channel: Channel | undefined;
  private state: "opening" | "open" | "retired" = "opening";
  private closing: Promise<void> | undefined;

  constructor(private readonly endpoint: Endpoint) {
    this.client = this.open();
    this.client.then(
      () => {
        if (this.state === "opening") this.state = "open";
      },
      () => this.retire(),
    );
  }

  get takesCalls(): boolean {
    return this.state !== "retired" && !(this.state === "open" && this.channel?.failure);
  }

  /** False while it is still opening, so that an opening which all have given up on is not waited for again. */
  get isWorthKeeping(): boolean {
    return this.state === "open" && this.takesCalls;
  }

  retire(): void {
    this.state = "retired";
  }

  explain(error: unknown): NodeError {
    const failure = toFailure(error, this.endpoint.url);
    return (this.state !== "opening" && failure.code === "http.network" && this.channel?.failure) || failure;
  }

  /** Never fails, and takes a bounded time. */
  close(): Promise<void> {
    this.retire();
    this.closing ??= this.channel ? leave(this.channel) : Promise.resolve();
    return this.closing;
  }

  private async open(): Promise<Client> {
    let result = await this.attempt("streamable", "auto");
    if (!(result instanceof Client) && isUnknownProbe(result)) result = await this.attempt("streamable", "legacy");
    if (!(result instanceof Client) && NOT_STREAMABLE.has(statusOf(result))) {
      const older = await this.attempt("sse", "legacy");
      // Where neither transport is there, the first refusal says more.
      if (older instanceof Client || !NOT_STREAMABLE.has(statusOf(older))) result = older;
    }
    if (result instanceof Client) return result;
    throw result;
  }

  private async attempt(kind: ChannelKind, mode: "auto" | "legacy"): Promise<Client | NodeError> {
    if (this.closing) return connectionLost(this.endpoint.url);
    const channel = new Channel(this.endpoint, kind);
    this.channel = channel;
    const client = new Client(IDENTITY, { ...CLIENT_OPTIONS, versionNegotiation: { mode } });
    try {
      await client.connect(channel.transport, { timeout: NO_TIMEOUT_MS });
      return client;
    } catch (error) {
      await channel.transport.close();
      return channel.failure ?? toFailure(error, this.endpoint.url);
    }
  }
}

async function leave(channel: Channel): Promise<void> {
  // Closing the transport aborts whatever is still being sent.
  const deadline = setTimeout(() => void channel.transport.close(), LEAVE_MS);
  await channel.leave().catch(() => {});
  clearTimeout(deadline);
  await channel.transport.close();
}
