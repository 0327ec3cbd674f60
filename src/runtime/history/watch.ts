import { StepgraphError } from "../../errors/stepgraph-error.js";
import type { Append } from "../../store/journal/append.js";
import type { Hub } from "../hub.js";

/** One subscriber's ear on the hub. It keeps only the latest commit. */
export class Watch {
  /** Undefined before the first commit, and after a change that must be read from the database. */
  latest: Append | undefined;
  private hasNews = false;
  private isEnded = false;
  private failure: StepgraphError | undefined;
  private wake: (() => void) | undefined;
  private readonly unwatch: () => void;

  constructor(
    hub: Hub,
    id: string,
    private readonly signal: AbortSignal | undefined,
    onCommit?: (append: Append) => void,
  ) {
    const hear = (append: Append | undefined): void => {
      if (hub.isClosed) {
        // Completing instead would say that the execution has ended.
        this.fail(new StepgraphError("UNAVAILABLE", "The server is shutting down. Subscribe again with `after`."));
        return;
      }
      this.latest = append;
      this.hasNews = true;
      if (append) onCommit?.(append);
      this.wake?.();
    };
    this.unwatch = hub.watch(id, hear);
    signal?.addEventListener("abort", this.end);
    if (signal?.aborted) this.end();
    else if (hub.isClosed) hear(undefined);
  }

  /** Waits for a change since the last call. False once the subscriber has left. */
  async changed(): Promise<boolean> {
    if (!this.hasNews && !this.isEnded) {
      await new Promise<void>((resolve) => {
        this.wake = resolve;
      });
    }
    if (this.failure && !this.hasNews) throw this.failure;
    const { hasNews } = this;
    this.hasNews = false;
    return hasNews && (!this.isEnded || this.failure !== undefined);
  }

  readonly end = (): void => {
    this.isEnded = true;
    this.unwatch();
    this.signal?.removeEventListener("abort", this.end);
    this.wake?.();
  };

  /** The subscriber gets what it was already told of, and then the error. */
  fail(error: StepgraphError): void {
    this.failure = error;
    this.end();
  }

  /** Ties the watch to a generator. A generator's own `return` would wait for the next commit. */
  iterate<Event>(generator: AsyncGenerator<Event>): AsyncIterableIterator<Event> {
    const iterator: AsyncIterableIterator<Event> = {
      next: async () => {
        try {
          const result = await generator.next();
          if (result.done) this.end();
          return result;
        } catch (error) {
          this.end();
          throw error;
        }
      },
      return: () => {
        this.end();
        return generator.return(undefined);
      },
      [Symbol.asyncIterator]: () => iterator,
    };
    return iterator;
  }
}
