import { once } from "node:events";
import { createServer, IncomingMessage, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import type { Duplex } from "node:stream";
import { messageOf, StepgraphError } from "../errors/stepgraph-error.js";
import { quote } from "../graph/diagnostic.js";
import { CLOSE_GRACE_MS } from "./activity.js";
import type { Handler } from "./handler.js";

export interface Address {
  host: string;
  /** 0 picks a free one. */
  port: number;
}

export interface Listener {
  /** Such as `http://127.0.0.1:4000`. */
  origin: string;
  /** Frees the port, gives open responses a moment to finish, and ends every connection. */
  close(): Promise<void>;
}

/**
 * Whoever closes an idle connection first must be the client, or a request may be sent into one that is closing.
 * Load balancers commonly keep theirs for up to ten minutes.
 */
const KEEP_ALIVE_MS = 620_000;

/** Java's client and `curl --http2` offer an upgrade to HTTP/2. It can be ignored, but Node would hand it over. */
class SocketsOnlyMessage extends IncomingMessage {
  get upgrade(): boolean {
    return this.headers.upgrade?.toLowerCase() === "websocket" || this.method === "CONNECT";
  }

  set upgrade(_: boolean) {}
}

function explain(error: unknown, { host, port }: Address): string {
  switch ((error as NodeJS.ErrnoException).code) {
    case "EADDRINUSE":
      return `Port ${port} on ${host} is taken. Stop the program that uses it, or choose another with --port.`;
    case "EACCES":
      return `This user may not listen on port ${port}. Choose one from 1024 up with --port.`;
    case "ERR_SOCKET_BAD_PORT":
      return `${port} is not a port. Choose one from 1 to 65535 with --port, or 0 for any free one.`;
    case "EADDRNOTAVAIL":
    case "EAFNOSUPPORT":
    case "EAI_AGAIN":
    case "EINVAL":
    case "ENOTFOUND":
      return `${quote(host)} is not an address of this machine. Use --host 127.0.0.1, or 0.0.0.0 for all its addresses.`;
    default:
      return `The server cannot listen on port ${port} of ${quote(host)}: ${messageOf(error)}.`;
  }
}

function originOf({ address, family, port }: AddressInfo): string {
  // Not every system lets a client connect to "all addresses".
  if (address === "0.0.0.0" || address === "::") return `http://127.0.0.1:${port}`;
  return family === "IPv6" ? `http://[${address}]:${port}` : `http://${address}:${port}`;
}

async function close(server: Server, upgraded: Set<Duplex>): Promise<void> {
  // `close` ends only the connections that are idle at that moment.
  const sweep = setInterval(() => server.closeIdleConnections(), 10);
  const deadline = setTimeout(() => {
    server.closeAllConnections();
    for (const socket of upgraded) socket.destroy();
  }, CLOSE_GRACE_MS);
  await new Promise((resolve) => server.close(resolve));
  clearInterval(sweep);
  clearTimeout(deadline);
}

/** Node's own timeouts stay: they bound how long a request may take to arrive, never how long its answer may. */
export async function listen(
  handler: Pick<Handler, "handleRequest" | "handleUpgrade">,
  address: Address,
): Promise<Listener> {
  const upgraded = new Set<Duplex>();
  const server = createServer(
    // TCP's own keep-alive finds a client that vanished while it waited for an execution.
    {
      IncomingMessage: SocketsOnlyMessage,
      keepAliveTimeout: KEEP_ALIVE_MS,
      keepAlive: true,
      keepAliveInitialDelay: 60_000,
    },
    (request, response) => handler.handleRequest(request, response),
  );
  server.on("upgrade", (request, socket, head) => {
    upgraded.add(socket.once("close", () => upgraded.delete(socket)));
    handler.handleUpgrade(request, socket, head);
  });

  try {
    // Node would take an empty host for all addresses.
    if (address.host === "") throw Object.assign(new Error("The host is empty"), { code: "EINVAL" });
    await once(server.listen({ ...address, backlog: 4096 }), "listening");
  } catch (error) {
    throw new StepgraphError("BAD_USER_INPUT", explain(error, address), { cause: error });
  }
  return { origin: originOf(server.address() as AddressInfo), close: () => close(server, upgraded) };
}
