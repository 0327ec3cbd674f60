interface Turn {
  done: Promise<void>;
  next?: Promise<void>;
}

/** Does one thing for each key at a time. All who ask while it is under way share one more run after it. */
export class Coalescer {
  private readonly turns = new Map<string, Turn>();

  /** Resolves with a run that began after this call. */
  run(key: string, action: () => Promise<unknown>): Promise<void> {
    const current = this.turns.get(key);
    if (current) {
      const again = (): Promise<void> => this.run(key, action);
      current.next ??= current.done.then(again, again);
      return current.next;
    }
    const done = action()
      .finally(() => this.turns.delete(key))
      .then(() => {});
    this.turns.set(key, { done });
    return done;
  }

  /** Resolves once nothing is under way. */
  async idle(): Promise<void> {
    while (this.turns.size > 0)
      await Promise.allSettled([...this.turns.values()].map(({ done, next }) => next ?? done));
  }
}
