import { StepgraphError } from "../../errors/stepgraph-error.js";
import type { Commit, Hub } from "../hub.js";

function isOlder({ execution }: Commit, other: Commit | undefined): boolean {
  return execution.id === other?.execution.id && execution.position < other.execution.position;
}

/** One subscriber's ear on the hub. It keeps only the latest commit. */
export class Watch {
  /** Undefined before the first commit. */
  latest: Commit | undefined;
  private isUnsure = false;
  private hasNews = false;
  private isEnded = false;
  private failure: StepgraphError | undefined;
  private wake: (() => void) | undefined;
  private readonly unwatch: () => void;

  constructor(
    hub: Hub,
    id: string,
    private readonly signal: AbortSignal | undefined,
    onCommit?: (commit: Commit) => void,
  ) {
    const hear = (commit: Commit | undefined): void => {
      if (hub.isClosed) {
        // Completing instead would say that the execution has ended.
        this.fail(new StepgraphError("UNAVAILABLE", "The server is shutting down. Subscribe again with `after`."));
        return;
      }
      if (commit === undefined) this.isUnsure = true;
      else if (!isOlder(commit, this.latest)) this.latest = commit;
      this.hasNews = true;
      if (commit) onCommit?.(commit);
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

  /** Whether something may have changed, since the last call, that must be read from the database. */
  mustRead(): boolean {
    const { isUnsure } = this;
    this.isUnsure = false;
    return isUnsure;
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
