import type { IncomingMessage, ServerResponse } from "node:http";
import type { Duplex } from "node:stream";
import { StepgraphError } from "../errors/stepgraph-error.js";
import { quote } from "../graph/diagnostic.js";

/** The ways in which a request reaches Stepgraph. */
interface Doors {
  handleRequest(request: IncomingMessage, response: ServerResponse): void;
  handleUpgrade(request: IncomingMessage, socket: Duplex, head: Buffer): void;
  fetch(request: Request): Promise<Response>;
}

/** Serves what lies under one path of a host's server. Any other request it leaves untouched, and says so. */
export interface Mount {
  /** For a node:http server's `request` event. False if the request is the host's to answer. */
  handleRequest(request: IncomingMessage, response: ServerResponse): boolean;
  /** For its `upgrade` event. False if the socket is the host's. */
  handleUpgrade(request: IncomingMessage, socket: Duplex, head: Buffer): boolean;
  /** For a server built on the Fetch API. Undefined if the request is the host's. */
  fetch(request: Request): Promise<Response> | undefined;
}

/** Express and Connect cut their own mount's path off `url`, and keep the whole in `originalUrl`, which Yoga prefers. */
type Routed = IncomingMessage & { originalUrl?: string };

const SEGMENTS = /^(\/(?!\.\.?(\/|$))[\w.~-]+)+$/;

export function mountAt(path: string, doors: Doors): Mount {
  const prefix = String(path).replace(/\/$/, "");
  if (!SEGMENTS.test(prefix)) {
    throw new StepgraphError(
      "BAD_USER_INPUT",
      `Cannot mount at ${quote(String(path))}. Give a path such as "/flows", of letters, digits and - . _ ~ between slashes.`,
    );
  }

  const within = (target = ""): string | undefined =>
    target.startsWith(`${prefix}/`) ? target.slice(prefix.length) : undefined;

  function claim(request: Routed): boolean {
    const target = within(request.originalUrl ?? request.url);
    if (target === undefined) return false;
    request.url = target;
    if (request.originalUrl !== undefined) request.originalUrl = target;
    return true;
  }

  return {
    handleRequest(request, response): boolean {
      if (!claim(request)) return false;
      doors.handleRequest(request, response);
      return true;
    },

    handleUpgrade(request, socket, head): boolean {
      if (!claim(request)) return false;
      doors.handleUpgrade(request, socket, head);
      return true;
    },

    fetch(request): Promise<Response> | undefined {
      const { origin, pathname, search } = new URL(request.url);
      const target = within(pathname + search);
      return target === undefined ? undefined : doors.fetch(new Request(origin + target, request));
    },
  };
}
