import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import type { Duplex } from "node:stream";
import type { GraphQLError } from "graphql";
import { CloseCode, handleProtocols, MessageType, makeServer, type Server } from "graphql-ws";
import { type WebSocket, WebSocketServer } from "ws";
import type { Caller, Context } from "../graphql/context.js";
import { isObject, type Json, type JsonObject } from "../values/json.js";
import { CLOSE_GRACE_MS } from "./activity.js";
import { checkParams, readJson } from "./params.js";
import { HEARTBEAT_MS, type Service } from "./service.js";

/** All that a client may send before it has shown a key. */
const MAX_BYTES_BEFORE_KEY = 64 * 1024;
/** With more than this unsent, the client's messages are left unread until it takes its answers. */
const MAX_UNSENT_BYTES = 1024 * 1024;
const GOING_AWAY = 1001;
const TRY_AGAIN_LATER = 1013;
/** `ws` throws for a longer one. */
const MAX_REASON_BYTES = 123;

interface Peer {
  socket: WebSocket;
  request: IncomingMessage;
  /** Set before graphql-ws lets any operation through. */
  caller?: Caller;
}

function turnAway(socket: WebSocket, { extensions, message }: GraphQLError): void {
  const code = extensions.code === "UNAUTHENTICATED" ? CloseCode.Forbidden : TRY_AGAIN_LATER;
  const reason = Buffer.alloc(MAX_REASON_BYTES);
  socket.close(code, reason.subarray(0, reason.write(`${extensions.code}: ${message}`)));
}

function createProtocol({ authenticate, callers, operations, presentError }: Service): Server<Peer> {
  return makeServer<Record<string, unknown>, Peer>({
    async onConnect({ connectionParams: params, extra: peer }) {
      const { socket, request } = peer;
      try {
        const found = authenticate(params?.authorization ?? params?.Authorization ?? request.headers.authorization);
        peer.caller = found instanceof Promise ? await found : found;
      } catch (error) {
        turnAway(socket, presentError(error));
        return false;
      }
      if (socket.readyState !== socket.OPEN) return false;
      const unwatch = callers.watch(peer.caller, (reason) => turnAway(socket, presentError(reason)));
      socket.once("close", unwatch);
      return true;
    },
    onSubscribe({ extra: peer }, _, payload) {
      const caller = peer.caller as Caller;
      try {
        callers.assertCurrent(caller);
        callers.countRequest(caller);
      } catch (error) {
        return [presentError(error)];
      }
      return operations.prepare(checkParams(payload as unknown as Json), caller);
    },
    execute: operations.execute,
    subscribe: (operation) =>
      callers
        .subscribe(operation.contextValue as Context, () => operations.subscribe(operation))
        .catch((error: unknown) => ({ errors: [presentError(error)] })),
  });
}

/** The id of a message that asks for an operation. */
function operationIdOf(message: unknown): string | undefined {
  const isOperation = isObject(message) && message.type === MessageType.Subscribe;
  return isOperation && typeof message.id === "string" ? message.id : undefined;
}

/** For a message that `readJson` refused for what it holds rather than for its syntax. */
function findOperationId(text: string): string | undefined {
  try {
    return operationIdOf(JSON.parse(text));
  } catch {
    return undefined;
  }
}

/** Resolves once the text has left this process, so a subscription goes no faster than its client reads. */
function send(socket: WebSocket, text: string): Promise<void> {
  return new Promise((resolve) => {
    socket.send(text, () => {
      if (socket.isPaused && socket.bufferedAmount <= MAX_UNSENT_BYTES) socket.resume();
      resolve();
    });
    if (socket.readyState === socket.OPEN && socket.bufferedAmount > MAX_UNSENT_BYTES) socket.pause();
  });
}

/** Ends a socket whose client has not answered a ping, or sent anything else, for two heartbeats. */
function watchLife({ socket, request: { socket: wire } }: Peer): void {
  let bytesSeen = 0;
  let silentBeats = 0;
  const heartbeat = setInterval(() => {
    silentBeats = wire.bytesRead === bytesSeen ? silentBeats + 1 : 0;
    bytesSeen = wire.bytesRead;
    if (silentBeats < 2) socket.ping();
    else socket.terminate();
  }, HEARTBEAT_MS);
  socket.once("close", () => clearInterval(heartbeat));
}

function limitUntilKey(peer: Peer): void {
  const wire = peer.request.socket;
  const bytesBefore = wire.bytesRead;
  const check = (): void => {
    if (peer.caller) wire.off("data", check);
    else if (wire.bytesRead - bytesBefore > MAX_BYTES_BEFORE_KEY) peer.socket.terminate();
  };
  wire.on("data", check);
}

/** Serves graphql-ws. Its own adapter for `ws` would round large integers, and close a socket for one bad operation. */
export class Sockets {
  private readonly server: WebSocketServer;
  private readonly protocol: Server<Peer>;

  constructor(private readonly service: Service) {
    const maxPayload = service.runtime.limits.maxBodyBytes;
    this.server = new WebSocketServer({ noServer: true, handleProtocols, maxPayload });
    this.protocol = createProtocol(service);
  }

  upgrade(request: IncomingMessage, wire: Duplex, head: Buffer): void {
    this.server.handleUpgrade(request, wire, head, (socket) => this.serve({ socket, request }));
  }

  async close(): Promise<void> {
    const { clients } = this.server;
    const closed = once(this.server, "close");
    this.server.close();
    for (const socket of clients) socket.close(GOING_AWAY, "The server is shutting down.");
    const deadline = setTimeout(() => {
      for (const socket of clients) socket.terminate();
    }, CLOSE_GRACE_MS);
    await closed;
    clearTimeout(deadline);
  }

  private serve(peer: Peer): void {
    const { socket } = peer;
    // These are the client's faults, such as too large a message, and `ws` has closed the socket with their code.
    socket.on("error", () => {});
    const closed = this.protocol.opened(
      {
        protocol: socket.protocol,
        send: (text) => send(socket, text),
        close: (code, reason) => socket.close(code, reason),
        onMessage: (handle) => socket.on("message", (data) => this.receive(socket, String(data), handle)),
      },
      peer,
    );
    socket.once("close", (code, reason) => closed(code, String(reason)));
    watchLife(peer);
    limitUntilKey(peer);
  }

  private async receive(socket: WebSocket, text: string, handle: (message: string) => Promise<void>): Promise<void> {
    const { activity, presentError } = this.service;
    let id: string | undefined;
    activity.begin();
    try {
      const message = readJson(text, "The message");
      id = operationIdOf(message);
      if (id !== undefined) {
        activity.assertOpen();
        checkParams((message as JsonObject).payload);
      }
      // graphql-ws parses only what is still text.
      await handle(message as unknown as string);
    } catch (error) {
      id ??= findOperationId(text);
      if (id === undefined) socket.close(CloseCode.BadRequest, "The message is not one of graphql-ws.");
      else await send(socket, JSON.stringify({ id, type: MessageType.Error, payload: [presentError(error)] }));
    } finally {
      activity.end();
    }
  }
}
