import { Readable } from "node:stream";
import type { Results } from "./operations.js";
import { HEARTBEAT_MS, type Service } from "./service.js";

export const EVENT_STREAM_HEADERS = {
  "content-type": "text/event-stream; charset=utf-8",
  // Both keep proxies from holding events back: one to compress them, the other nginx's to buffer them.
  "cache-control": "no-cache, no-transform",
  "x-accel-buffering": "no",
};

const COMMENT = ":\n\n";
const COMPLETE = "event: complete\ndata:\n\n";

function nextEvent(result: object): string {
  return `event: next\ndata: ${JSON.stringify(result)}\n\n`;
}

/**
 * A subscription as server-sent events, in graphql-sse's format. It asks for a result only when the client has room for
 * one. Yoga's own stream can't end with an error, and goes on queueing heartbeats for a client that doesn't read.
 */
export class EventStream extends Readable {
  private isPulling = false;
  private stop: (() => void) | undefined;

  constructor(
    private readonly results: Results,
    private readonly service: Service,
    /** Ends the connection of a client that is too slow for a closing server. */
    private readonly cut: () => void,
  ) {
    super();
  }

  override _read(): void {
    // A response is never read if its client left early, and then there must be nothing to stop.
    if (this.stop === undefined) this.start();
    if (!this.isPulling) void this.pull();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.stop?.();
    void this.results.return?.();
    done(error);
  }

  private start(): void {
    const { activity } = this.service;
    const heartbeat = setInterval(() => {
      if (this.isPulling && this.readableLength === 0) this.push(COMMENT);
    }, HEARTBEAT_MS);
    const forget = activity.onClose(() => {
      this.cut();
      this.destroy();
    });
    activity.begin();
    this.stop = () => {
      clearInterval(heartbeat);
      forget();
      activity.end();
    };
    // Node sends the headers with the first bytes of the body.
    this.push(COMMENT);
  }

  private async pull(): Promise<void> {
    this.isPulling = true;
    let text: string;
    let isLast = true;
    try {
      const step = await this.results.next();
      text = step.done ? COMPLETE : nextEvent(step.value);
      isLast = step.done === true;
    } catch (error) {
      text = nextEvent({ errors: [this.service.presentError(error)] }) + COMPLETE;
    }
    // After the last event it stays set, so that nothing more is asked for.
    this.isPulling = isLast;
    this.push(text);
    if (isLast) this.push(null);
  }
}
