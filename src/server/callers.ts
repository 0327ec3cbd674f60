import type { ExecutionResult } from "graphql";
import { StepgraphError } from "../errors/stepgraph-error.js";
import type { Context } from "../graphql/context.js";
import type { KeyLimits } from "../runtime/access/access-settings.js";
import type { Caller } from "../runtime/access/caller.js";
import type { KnownKeys } from "../runtime/access/known-keys.js";
import { setTimerFor } from "../runtime/clock.js";
import { Allowances } from "./allowances.js";
import { expired, hasExpired } from "./authenticate.js";
import type { Results } from "./operations.js";

function revoked(): StepgraphError {
  return new StepgraphError("UNAUTHENTICATED", "The key has been revoked.");
}

/** Holds those who have been authenticated to their limits, and to the life of their key or token. */
export class Callers {
  private readonly allowances: Allowances;

  constructor(
    private readonly keys: KnownKeys,
    limits: KeyLimits | undefined,
  ) {
    this.allowances = new Allowances(limits);
  }

  /** Throws past the caller's limit. */
  countRequest(caller: Caller): void {
    this.allowances.countRequest(caller);
  }

  /** For what arrives some time after its key did: a slow body, or a message on a socket. */
  assertCurrent(caller: Caller): void {
    if (hasExpired(caller)) throw expired(caller);
    if (this.keys.isRevoked(caller)) throw revoked();
  }

  /** Calls back when the key is revoked, or the key or token expires. Gives the function that ends the watch. */
  watch(caller: Caller, onEnd: (reason: StepgraphError) => void): () => void {
    const { identity, expiresAt } = caller;
    const unwatch = identity.kind === "key" ? this.keys.watch(identity.id, () => onEnd(revoked())) : undefined;
    let timer: NodeJS.Timeout | undefined;
    const wait = (time: number): void => {
      timer = setTimerFor(time, () => (hasExpired(caller) ? onEnd(expired(caller)) : wait(time))).unref();
    };
    if (expiresAt !== undefined) wait(expiresAt);
    return () => {
      unwatch?.();
      clearTimeout(timer);
    };
  }

  /** Opens a subscription that counts against the caller's limit, and fails when the caller's key or token ends. */
  async subscribe(
    { caller, signal }: Context,
    open: () => Promise<ExecutionResult | Results>,
  ): Promise<ExecutionResult | Results> {
    const uncount = this.allowances.countSubscription(caller);
    const source = await open().catch((error: unknown) => {
      uncount();
      throw error;
    });
    if (!(Symbol.asyncIterator in source)) {
      uncount();
      return source;
    }

    let failure: StepgraphError | undefined;
    let isOpen = true;
    const release = (): void => {
      if (!isOpen) return;
      isOpen = false;
      uncount();
      unwatch();
      signal?.removeEventListener("abort", release);
    };
    const unwatch = this.watch(caller, (reason) => {
      failure = reason;
      release();
      // This ends the `next` that waits.
      source.return?.().catch(() => {});
    });
    // The results of a client that left early are never read.
    if (signal?.aborted) release();
    else signal?.addEventListener("abort", release);

    const results: Results = {
      async next(): Promise<IteratorResult<ExecutionResult>> {
        try {
          const step = await source.next();
          // Completing instead would say that the execution has ended.
          if (failure) throw failure;
          if (step.done) release();
          return step;
        } catch (error) {
          release();
          throw error;
        }
      },
      async return(): Promise<IteratorResult<ExecutionResult>> {
        release();
        await source.return?.();
        return { done: true, value: undefined };
      },
      [Symbol.asyncIterator]: () => results,
    };
    return results;
  }
}
