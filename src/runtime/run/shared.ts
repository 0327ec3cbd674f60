import type { Closable } from "../../graph/node-type.js";

interface Entry {
  opening: Promise<Closable>;
  thing?: Closable;
}

function closeQuietly({ opening }: Entry): Promise<void> {
  return opening.then((thing) => thing.close()).catch(() => {});
}

/** The closings that are under way in this process, for a shutdown to wait for. */
const closings = new Set<Promise<void>>();

export async function sharedThingsClosed(): Promise<void> {
  await Promise.all(closings);
}

/** What the nodes of one execution share for as long as one runner drives it. */
export class Shared {
  private readonly entries = new Map<string, Entry>();

  get<Thing extends Closable>(key: string, open: () => Promise<Thing>): Promise<Thing> {
    const known = this.entries.get(key);
    if (known && !known.thing?.isClosed) return known.opening as Promise<Thing>;
    const opening = open();
    const entry: Entry = { opening };
    this.entries.set(key, entry);
    opening.then(
      (thing) => {
        entry.thing = thing;
      },
      () => this.entries.get(key) === entry && this.entries.delete(key),
    );
    return opening;
  }

  close(): void {
    for (const entry of this.entries.values()) {
      const closing: Promise<void> = closeQuietly(entry).finally(() => closings.delete(closing));
      closings.add(closing);
    }
    this.entries.clear();
  }
}
