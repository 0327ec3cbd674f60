import type { AbortListener, Cancellation } from "../../graph/http-client.js";

/** Aborts one attempt. It makes a real `AbortSignal` only for a node that asks for one. */
export class AttemptAbort implements Cancellation {
  reason: Error | undefined;
  private listeners: AbortListener[] = [];
  private controller: AbortController | undefined;

  get signal(): AbortSignal {
    this.controller ??= new AbortController();
    if (this.reason) this.controller.abort(this.reason);
    return this.controller.signal;
  }

  abort(reason: Error): void {
    if (this.reason) return;
    this.reason = reason;
    for (const listener of this.listeners) listener.handleEvent();
    this.controller?.abort(reason);
  }

  throwIfAborted(): void {
    if (this.reason) throw this.reason;
  }

  addEventListener(_type: "abort", listener: AbortListener): void {
    this.listeners.push(listener);
  }

  removeEventListener(_type: "abort", listener: AbortListener): void {
    this.listeners = this.listeners.filter((each) => each !== listener);
  }
}
