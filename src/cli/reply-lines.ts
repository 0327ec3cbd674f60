import type { NodeOutputDelta } from "../runtime/history/events.js";

interface OpenReply {
  attempt: number;
  /** What follows its last line break. */
  rest: string;
  hasShown: boolean;
}

/** Turns the deltas of replies into lines, as soon as each is complete. A label tells one run of a reply from others. */
export class ReplyLines {
  private readonly open = new Map<string, OpenReply>();

  constructor(private readonly print: (label: string, line: string) => void) {}

  add(label: string, { attempt, text }: NodeOutputDelta): void {
    let reply = this.open.get(label);
    if (reply?.attempt !== attempt) {
      if (reply?.hasShown) this.print(label, "takes that back");
      reply = { attempt, rest: "", hasShown: false };
      this.open.set(label, reply);
    }
    const lines = (reply.rest + text).split("\n");
    reply.rest = lines.pop() as string;
    for (const line of lines) this.show(label, reply, line);
  }

  /** Shows the unfinished lines too, as before a question. */
  flush(): void {
    for (const label of this.open.keys()) this.flushOne(label);
  }

  end(label: string): void {
    this.flushOne(label);
    this.open.delete(label);
  }

  private flushOne(label: string): void {
    const reply = this.open.get(label);
    if (!reply?.rest) return;
    this.show(label, reply, reply.rest);
    reply.rest = "";
  }

  private show(label: string, reply: OpenReply, line: string): void {
    reply.hasShown = true;
    this.print(label, `says: ${line.trimEnd().replaceAll("\t", "    ")}`);
  }
}
