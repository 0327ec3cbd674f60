import { setTimeout as sleep } from "node:timers/promises";
import type { Line } from "../../store/database.js";
import type { ExecutionStore } from "../../store/executions.js";
import type { Append } from "../../store/journal/append.js";
import { Coalescer } from "../coalescer.js";
import { EVERYTHING, type Hub, type Relay, tenantTopic } from "../hub.js";

/** PostgreSQL takes a notification of under 8,000 bytes. */
const MAX_TEXT_BYTES = 7900;

/** After a notification the next waits this long, so that a busy instance sends a few large ones. */
const GATHERING_MS = 2;
const RETRY_MS = 200;

/** An execution has committed the events after `seq`. No data goes along: any user of the database can listen. */
type CommitNews = [id: string, workflowId: string, tenant: string, seq: number];

/** An id stands for a nudge. */
type News = CommitNews | string;

/** News by id. Of two for one execution the earlier says all. */
class Pending {
  private news = new Map<string, News>();

  get size(): number {
    return this.news.size;
  }

  add(news: News): void {
    const key = typeof news === "string" ? `!${news}` : news[0];
    const known = this.news.get(key);
    if (known === undefined || (news[3] as number) < (known[3] as number)) this.news.set(key, news);
  }

  /** Hands all of it to the action, and keeps it if that fails. Whether it succeeded. */
  async flush(action: (news: News[]) => Promise<unknown>): Promise<boolean> {
    const all = [...this.news.values()];
    this.news = new Map();
    try {
      await action(all);
      return true;
    } catch {
      for (const news of all) this.add(news);
      return false;
    }
  }
}

function toTexts(sender: string, all: News[]): string[] {
  const head = `[${JSON.stringify(sender)}`;
  const texts: string[] = [];
  let [text, size] = [head, head.length];
  for (const news of all) {
    const part = `,${JSON.stringify(news)}`;
    if (size + Buffer.byteLength(part) > MAX_TEXT_BYTES) {
      texts.push(`${text}]`);
      [text, size] = [head, head.length];
    }
    text += part;
    size += Buffer.byteLength(part);
  }
  return [...texts, `${text}]`];
}

/** Tells the other instances of commits, by PostgreSQL's notifications. They only wake readers: the journal is the truth. */
export class Bus implements Relay {
  /** Commits are told only if there is someone to tell. */
  hasPeers = false;
  isListening = false;
  private readonly outgoing = new Pending();
  private readonly incoming = new Pending();
  private readonly flushing = new Coalescer();
  private isClosed = false;

  constructor(
    private readonly line: Line,
    private readonly instance: string,
    private readonly hub: Hub,
    private readonly executions: ExecutionStore,
  ) {}

  listen(): Promise<void> {
    return this.line.listen({
      onText: (text) => this.hear(text),
      onListening: () => {
        this.isListening = true;
        this.hub.nudge(EVERYTHING);
      },
      onLost: () => {
        this.isListening = false;
      },
    });
  }

  commit({ execution: { id, workflowId, tenant }, from, records }: Append): void {
    if (this.hasPeers && records.length > 0) this.send([id, workflowId, tenant, from.seq]);
  }

  nudge(id: string): void {
    if (this.hasPeers) this.send(id);
  }

  /** Resolves once all that can be sent has been. */
  async close(): Promise<void> {
    this.isClosed = true;
    await this.flushing.idle();
  }

  private send(news: News): void {
    this.outgoing.add(news);
    this.flush("out", this.outgoing, (all) => this.line.notify(toTexts(this.instance, all)));
  }

  private hear(text: string): void {
    try {
      const [sender, ...all] = JSON.parse(text) as [string, ...News[]];
      if (sender === this.instance) return;
      for (const news of all) {
        if (typeof news === "string") this.hub.nudge(news);
        else if ([news[0], news[1], tenantTopic(news[2])].some((id) => this.hub.isWatched(id))) this.incoming.add(news);
      }
    } catch {
      // Not from a Stepgraph.
      return;
    }
    if (this.incoming.size > 0) this.flush("in", this.incoming, (all) => this.read(all as CommitNews[]));
  }

  private async read(all: CommitNews[]): Promise<void> {
    const executions = await Promise.all(all.map(([id, , tenant]) => this.executions.find({ tenant, id })));
    for (const [index, execution] of executions.entries()) {
      if (execution) this.hub.publish({ execution, from: { seq: (all[index] as CommitNews)[3] } });
    }
  }

  private flush(key: string, pending: Pending, action: (news: News[]) => Promise<unknown>): void {
    void this.flushing.run(key, async () => {
      // What else this turn of the event loop has to say goes along.
      await Promise.resolve();
      if (pending.size === 0) return;
      while (!(await pending.flush(action)) && !this.isClosed) await sleep(RETRY_MS);
      if (key === "out") await sleep(GATHERING_MS);
    });
  }
}
