import { buildPages } from "../../adapters/search/postings.js";
import type { Member, NewSegment, Segment, SegmentStore } from "../../store/knowledge/segments.js";
import { Coalescer } from "../coalescer.js";

/** A segment this large is merged no further: a search reads a page of each, and a merge holds one in memory. */
const FULL_SIZE = 4096;
/** So many segments of a like size make one, so each passage is merged a few times at most. */
const FAN_IN = 8;

export async function segmentOf(members: Member[], space: number): Promise<NewSegment> {
  return {
    space,
    members: members.map(({ number }) => number),
    sketches: Buffer.concat(members.map(({ sketch }) => sketch)),
    pages: await buildPages(members),
  };
}

/** The segments to make one of next, which are all of one space. A stale one is rebuilt alone. */
function nextMerge(segments: Segment[]): Segment[] {
  const tiers = new Map<string, Segment[]>();
  for (const segment of segments) {
    if (segment.isStale) return [segment];
    if (segment.size >= FULL_SIZE) continue;
    const key = `${segment.space} ${Math.floor(Math.log2(segment.size) / Math.log2(FAN_IN))}`;
    const tier = [...(tiers.get(key) ?? []), segment];
    if (tier.length === FAN_IN || tier.reduce((sum, { size }) => sum + size, 0) >= FULL_SIZE) return tier;
    tiers.set(key, tier);
  }
  return [];
}

/** Keeps the index compact. No result depends on it, so what a crash cuts off waits for the base's next change. */
export class Upkeep {
  private readonly merges = new Coalescer();

  constructor(
    private readonly store: SegmentStore,
    private readonly closing: AbortSignal,
  ) {}

  merge(baseId: string): Promise<void> {
    return this.merges.run(baseId, async () => {
      while (!this.closing.aborted) {
        const segments = nextMerge(await this.store.list(baseId));
        if (segments[0] === undefined) return;
        const ids = segments.map(({ id }) => id);
        const members: Member[] = [];
        for (const id of ids) members.push(...(await this.store.membersOf(id)));
        if (!(await this.store.replace(baseId, ids, await segmentOf(members, segments[0].space)))) return;
      }
    });
  }

  /** Deletes the passages that no longer count, and takes them out of the index. */
  async sweep(): Promise<void> {
    const removed = new Map<string, number>();
    while (!this.closing.aborted) {
      const swept = await this.store.sweep();
      if (swept === undefined) break;
      removed.set(swept.baseId, (removed.get(swept.baseId) ?? 0) + swept.count);
    }
    for (const [baseId, count] of removed) {
      if (count === 0) continue;
      await this.store.noteRemoved(baseId, count);
      await this.merge(baseId);
    }
  }
}
