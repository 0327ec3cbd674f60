import { StepgraphError } from "../errors/stepgraph-error.js";
import type { Runtime } from "../runtime/runtime.js";
import type { Page } from "../runtime/services/page.js";
import { isTransient } from "../store/drivers/errors.js";

function closed(options?: ErrorOptions): StepgraphError {
  return new StepgraphError("UNAVAILABLE", "This Stepgraph has been closed.", options);
}

/** The way of every call to the runtime. It turns a closed or unreachable database into UNAVAILABLE. */
export class Access {
  isClosed = false;

  constructor(private readonly runtime: Runtime) {}

  async call<Result>(work: (runtime: Runtime) => Result | Promise<Result>): Promise<Result> {
    if (this.isClosed) throw closed();
    try {
      return await work(this.runtime);
    } catch (error) {
      throw this.explain(error);
    }
  }

  /** Reads a list a page at a time, as far as the host iterates. */
  async *list<Item, Result>(
    read: (runtime: Runtime, after: string | undefined) => Promise<Page<Item>>,
    convert: (item: Item, runtime: Runtime) => Result | Promise<Result>,
  ): AsyncGenerator<Result> {
    let after: string | undefined;
    do {
      const { edges, hasNextPage } = await this.call((runtime) => read(runtime, after));
      yield* await this.call((runtime) => Promise.all(edges.map(({ node }) => convert(node, runtime))));
      after = hasNextPage ? edges.at(-1)?.cursor : undefined;
    } while (after !== undefined);
  }

  /** An abort is thrown, as by Node's own iterators: just ending would say that the execution has ended. */
  async *follow<Event, Result>(
    subscribe: (runtime: Runtime) => Promise<AsyncIterable<Event>>,
    convert: (event: Event, runtime: Runtime) => Promise<Result>,
    signal: AbortSignal | undefined,
  ): AsyncGenerator<Result> {
    try {
      for await (const event of await this.call(subscribe)) {
        signal?.throwIfAborted();
        yield await convert(event, this.runtime);
      }
    } catch (error) {
      if (!signal?.aborted) throw this.explain(error);
    }
    signal?.throwIfAborted();
  }

  private explain(error: unknown): unknown {
    if (error instanceof StepgraphError) return error;
    if (this.isClosed) return closed({ cause: error });
    if (!isTransient(error)) return error;
    return new StepgraphError("UNAVAILABLE", "The database cannot be reached. Try again shortly.", { cause: error });
  }
}
