import type { IncomingMessage, ServerResponse } from "node:http";
import type { Duplex } from "node:stream";
import type { Handler as Whole } from "../server/handler.js";

type Handler = Pick<Whole, "handleRequest" | "handleUpgrade">;

const STARTING = JSON.stringify({
  errors: [{ message: "The server is starting. Try again in a moment.", extensions: { code: "UNAVAILABLE" } }],
});

/** Answers for the handler until there is one, so that the port can be taken before anything slow or lasting is done. */
export class Gate {
  private handler: Handler | undefined;

  open(handler: Handler): void {
    this.handler = handler;
  }

  readonly handleRequest = (request: IncomingMessage, response: ServerResponse): void => {
    if (this.handler) this.handler.handleRequest(request, response);
    else if (request.url?.split("?")[0] === "/healthz") response.end();
    else response.writeHead(503, { "content-type": "application/json", "retry-after": "1" }).end(STARTING);
  };

  readonly handleUpgrade = (request: IncomingMessage, socket: Duplex, head: Buffer): void => {
    if (this.handler) this.handler.handleUpgrade(request, socket, head);
    else socket.destroy();
  };
}
