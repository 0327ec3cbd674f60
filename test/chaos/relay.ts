import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";

// From PostgreSQL's wire protocol.
const PARSE = "P".charCodeAt(0);
const BIND = "B".charCodeAt(0);
const READY_OUTSIDE_TRANSACTION = Buffer.from("Z\0\0\0\x05I");

/** One connection. It follows the client's messages far enough to know which statement each one runs. */
class Link {
  private unread: Buffer = Buffer.alloc(0);
  private readonly statements = new Map<string, string>();
  private onSwallowed: (() => void) | undefined;

  constructor(
    readonly client: Socket,
    readonly server: Socket,
    private readonly onStatement: (text: string) => void,
  ) {
    client.on("data", (bytes: Buffer) => {
      this.follow(bytes);
      server.write(bytes);
    });
    server.on("data", (bytes: Buffer) => {
      if (this.onSwallowed === undefined) return void client.write(bytes);
      if (!bytes.includes(READY_OUTSIDE_TRANSACTION)) return;
      this.onSwallowed();
      this.cut();
    });
    client.on("error", () => {}).on("close", () => server.end());
    server.on("error", () => {}).on("close", () => client.end());
  }

  /** Drops the server's answer and, once that shows the transaction to be over, the connection. */
  swallowReply(onSwallowed: () => void): void {
    this.onSwallowed = onSwallowed;
  }

  cut(): void {
    this.client.destroy();
    this.server.destroy();
  }

  private follow(bytes: Buffer): void {
    this.unread = Buffer.concat([this.unread, bytes]);
    while (this.unread.length >= 5) {
      // The opening messages have no type, so they begin with the high byte of their length.
      const type = this.unread[0];
      const size = type === 0 ? this.unread.readUInt32BE(0) : 1 + this.unread.readUInt32BE(1);
      if (this.unread.length < size) return;
      if (type === PARSE || type === BIND) {
        const [first, second] = this.unread.toString("latin1", 5, Math.min(size, 400)).split("\0");
        if (type === PARSE) this.statements.set(first, second);
        else this.onStatement(this.statements.get(second) ?? "");
      }
      this.unread = this.unread.subarray(size);
    }
  }
}

/** The network between one instance and PostgreSQL. */
export class Relay {
  private readonly links = new Set<Link>();
  private readonly listener = createServer({ noDelay: true }, (client) => this.accept(client));
  private trap: { statement: RegExp; onLost(): void } | undefined;
  private isStalled = false;

  constructor(private readonly databaseUrl: string) {}

  /** Gives the database's URL through this relay. */
  async open(): Promise<string> {
    await once(this.listener.listen(0, "127.0.0.1"), "listening");
    const url = new URL(this.databaseUrl);
    url.port = String((this.listener.address() as AddressInfo).port);
    return url.href;
  }

  cut(): void {
    for (const link of this.links) link.cut();
  }

  /** While stalled, connections stay open and carry nothing. Afterwards all that was sent arrives. */
  stall(isStalled: boolean): void {
    this.isStalled = isStalled;
    for (const link of this.links) this.regulate(link);
  }

  /** Lets the next such statement through and loses its reply. False if none came in time. */
  loseReplyTo(statement: RegExp, withinMs: number): Promise<boolean> {
    return new Promise((resolve) => {
      const settle = (wasLost: boolean) => {
        clearTimeout(timer);
        if (this.trap === trap) this.trap = undefined;
        resolve(wasLost);
      };
      const timer = setTimeout(settle, withinMs, false);
      const trap = { statement, onLost: () => settle(true) };
      this.trap = trap;
    });
  }

  close(): void {
    this.listener.close();
    this.cut();
  }

  private regulate({ client, server }: Link): void {
    for (const socket of [client, server]) socket[this.isStalled ? "pause" : "resume"]();
  }

  private accept(client: Socket): void {
    const { hostname, port } = new URL(this.databaseUrl);
    const link = new Link(client, connect({ host: hostname, port: Number(port), noDelay: true }), (text) => {
      if (!this.trap?.statement.test(text)) return;
      link.swallowReply(this.trap.onLost);
      this.trap = undefined;
    });
    this.links.add(link);
    client.on("close", () => this.links.delete(link));
    this.regulate(link);
  }
}
