import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { MockCall, MockService } from "../support/mock-service.js";

export interface Reply {
  /** Names the node run: the run, the node and its round. */
  site: string;
  value: number;
  /** Differs in every reply, so a result shows which call it came from. */
  ticket: number;
}

export interface Call {
  reply: Reply;
  /** The ticket of the reply from which its input was made. */
  after: number | null;
  key: string | undefined;
  pid: number;
  at: number;
}

/** What the service makes of a value. */
export function transform(value: number): number {
  return (value * 31 + 7) % 1_000_003;
}

/** The outside world: it answers every call, and remembers it. */
export class Service {
  readonly url: string;
  /** By ticket. */
  readonly calls: Call[] = [];
  private readonly arrivals = new EventEmitter();

  constructor(mock: MockService) {
    this.url = mock.url("/call");
    mock.on("/call", (call) => this.answer(call));
  }

  /** Resolves while a call of that process is in flight, or when the time is up. */
  async callFrom(pid: number, withinMs: number): Promise<void> {
    await once(this.arrivals, String(pid), { signal: AbortSignal.timeout(withinMs) }).catch(() => {});
  }

  private async answer({ body, headers }: MockCall) {
    const { site, value, after, ms } = JSON.parse(body);
    const reply = { site, value: transform(value), ticket: this.calls.length };
    const pid = Number(headers["x-caller"]);
    if (!pid) throw new Error("A call came without its x-caller header: see sign-calls.mjs.");
    this.calls.push({ reply, after, key: headers["idempotency-key"] as string, pid, at: Date.now() });
    this.arrivals.emit(String(pid));
    await sleep(ms);
    return { json: reply };
  }
}
