/**
 * A map from ids, for entries that come and go thousands of times a second. A `Map` then rebuilds its table all the
 * time, and V8 links each old table to the next, so that they and their entries survive until a full collection.
 */
export class IdTable<Value> {
  private readonly entries: Record<string, Value> = Object.create(null);

  get(id: string): Value | undefined {
    return this.entries[id];
  }

  set(id: string, value: Value): void {
    this.entries[id] = value;
  }

  delete(id: string): void {
    delete this.entries[id];
  }

  ids(): string[] {
    return Object.keys(this.entries);
  }

  values(): Value[] {
    return Object.values(this.entries);
  }
}
