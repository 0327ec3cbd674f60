import type { Socket } from "node:net";
import { Client } from "undici";
import type { AllowedHost } from "./allow-hosts.js";
import { type Connector, guardedConnector } from "./guarded-connector.js";

/** The caller's signal is the only deadline. Headers get more than Node's 16 KiB, which real sites exceed. */
const CLIENT_OPTIONS: Client.Options = { headersTimeout: 0, bodyTimeout: 0, maxHeaderSize: 64 * 1024 };

interface Origin {
  readonly key: string;
  readonly connector: Connector;
  readonly connections: Set<Connection>;
  /** A stack, so that the warmest connection goes first and a burst's surplus expires. */
  readonly idle: Connection[];
}

export interface Connection {
  readonly client: Client;
  readonly origin: Origin;
  /** Known from the moment it begins to connect. */
  socket: Socket | undefined;
}

/**
 * Lends keep-alive connections, each to one request at a time. undici's own Pool won't do: it frees a connection
 * only a turn of the event loop after the reply, scans all of them for each request, and can't abort a request
 * that is still connecting.
 */
export class ConnectionPool {
  readonly #allowed: readonly AllowedHost[];
  readonly #origins = new Map<string, Origin>();

  constructor(allowed: readonly AllowedHost[]) {
    this.#allowed = allowed;
  }

  /** The borrower ends with `release` or `discard`. */
  take(url: URL): Connection {
    const origin = this.#origins.get(url.origin) ?? this.#addOrigin(url);
    return origin.idle.pop() ?? this.#addConnection(origin);
  }

  release(connection: Connection): void {
    connection.origin.idle.push(connection);
  }

  /** Closes the socket at once, whatever it is doing. */
  discard(connection: Connection): Promise<void> {
    const { origin, client, socket } = connection;
    if (origin.connections.delete(connection) && origin.connections.size === 0) this.#origins.delete(origin.key);
    const closed = client.destroy();
    // The client learns of its socket only once that is connected.
    socket?.destroy();
    return closed;
  }

  /** Requests in flight fail. */
  async close(): Promise<void> {
    const connections = [...this.#origins.values()].flatMap((origin) => [...origin.connections]);
    await Promise.all(connections.map((connection) => this.discard(connection)));
  }

  #addOrigin(url: URL): Origin {
    const connector = guardedConnector(this.#allowed, url);
    const origin: Origin = { key: url.origin, connector, connections: new Set(), idle: [] };
    this.#origins.set(origin.key, origin);
    return origin;
  }

  #addConnection(origin: Origin): Connection {
    const client = new Client(origin.key, {
      ...CLIENT_OPTIONS,
      connect: (options, callback) => {
        connection.socket = origin.connector(options, callback);
      },
    });
    const connection: Connection = { client, origin, socket: undefined };
    origin.connections.add(connection);

    // One that is lent out is left alone: its request either fails or connects anew.
    client.on("disconnect", () => {
      const index = origin.idle.indexOf(connection);
      if (index === -1) return;
      origin.idle.splice(index, 1);
      void this.discard(connection);
    });
    return connection;
  }
}
