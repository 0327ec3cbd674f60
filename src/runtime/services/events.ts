import { StepgraphError } from "../../errors/stepgraph-error.js";
import { MAX_EVENT_KEY_LENGTH } from "../../graph/wait.js";
import type { EventRef } from "../../store/events.js";
import { digestOf } from "../../store/ids.js";
import type { Store } from "../../store/store.js";
import { exceededLimit } from "../../values/extent.js";
import type { Json } from "../../values/json.js";
import type { Limits } from "../../values/limits.js";
import type { Commander } from "../commander.js";
import { FOLLOW_UP_MS } from "../commit/journal-writer.js";
import { describeFault, type Log } from "../log.js";

/** Events from outside, for `wait_event`. A key has one event for ever, and every node that waits for the key gets it. */
export class Events {
  /** The deliveries that have been put off, so that each has one timer. */
  private readonly postponed = new Set<string>();

  constructor(
    private readonly store: Store,
    private readonly commander: Commander,
    private readonly limits: Limits,
    private readonly log: Log,
  ) {}

  /** False for a repeat, which changes nothing. Resolves once those who are waiting have it. */
  async send(tenant: string, key: string, payload: Json): Promise<boolean> {
    if (key === "" || key.length > MAX_EVENT_KEY_LENGTH) {
      throw new StepgraphError("BAD_USER_INPUT", `An event's key must have 1 to ${MAX_EVENT_KEY_LENGTH} characters.`);
    }
    const excess = exceededLimit(payload, this.limits);
    if (excess !== undefined) throw new StepgraphError("LIMIT_EXCEEDED", `The payload ${excess}.`);
    const ref = { tenant, key: digestOf(key) };
    const isFirst = await this.store.events.add(ref, JSON.stringify(payload)).catch((error: unknown) => {
      // Only the reply may be lost, and those who wait must not depend on the sender's trying again.
      void this.deliver(ref);
      throw error;
    });
    // Also for a repeat: it may be the sender's second try, after the reply to the insert was lost.
    await this.deliver(ref, isFirst ? { payload } : undefined);
    return isFirst;
  }

  find(tenant: string, key: string): Promise<{ payload: Json } | undefined> {
    return this.read({ tenant, key: digestOf(key) });
  }

  /** Delivers the events that another process stored but did not get to deliver. Never rejects. */
  async recover(sentBefore?: number): Promise<void> {
    try {
      for (const ref of await this.store.events.listUndelivered(sentBefore)) await this.deliver(ref);
    } catch (error) {
      this.postpone("all", error, () => this.recover());
    }
  }

  private async read(ref: EventRef): Promise<{ payload: Json } | undefined> {
    const text = await this.store.events.findPayload(ref);
    return text === undefined ? undefined : { payload: JSON.parse(text) as Json };
  }

  /** Once the event is stored, a fault here only puts its delivery off. */
  private async deliver(ref: EventRef, known?: { payload: Json }): Promise<void> {
    try {
      const event = known ?? (await this.read(ref));
      if (event === undefined) return;
      const awaiting = await this.store.waits.listAwaiting(ref.tenant, ref.key);
      const delivery = { kind: "deliver", source: ref.key, payload: event.payload } as const;
      const deliveries = awaiting.map(({ executionId, run }) =>
        this.commander.send({ tenant: ref.tenant, id: executionId }, { ...delivery, run }),
      );
      await Promise.all(deliveries);
      await this.store.events.markDelivered(ref);
    } catch (error) {
      this.postpone(ref.key + ref.tenant, error, () => this.deliver(ref));
    }
  }

  private postpone(name: string, error: unknown, retry: () => Promise<void>): void {
    if (this.commander.isClosed || this.postponed.has(name)) return;
    this.postponed.add(name);
    this.log.warn(describeFault(error), "An event could not be delivered; trying again soon.");
    setTimeout(() => {
      this.postponed.delete(name);
      void retry();
    }, FOLLOW_UP_MS).unref();
  }
}
