import type { Cursor } from "./codec.js";
import { merged, toMultirange } from "./ranges.js";
import type { Contents } from "./tags.js";

// Now and then a chunk carries a span: the contents of the chunks before it, which a search can then pass over at once.
// Spans only save time. Chunks that none covers, such as those around a restart, are looked at one by one.

/** A span of level 1 covers this many chunks, and one of a higher level this many of the level below. */
const SPAN_PARTS = 32;
export const SPAN_LEVELS = 2;

/** It covers the chunks whose `lastSeq` is at least `from`, and less than that of the chunk that carries it. */
export interface Span {
  level: number;
  from: number;
  nodes: string;
  rounds: string;
  fates: string[];
  oldestRun: number | null;
}

function joined(parts: Contents[]): Contents {
  return {
    nodes: merged(parts.flatMap(({ nodes }) => nodes)),
    rounds: merged(parts.flatMap(({ rounds }) => rounds)),
    fates: [...new Set(parts.flatMap(({ fates }) => fates))],
    oldestRun: parts.reduce((oldest, { oldestRun }) => Math.min(oldest, oldestRun), Infinity),
  };
}

/** Gathers the contents of one journal's chunks as they are written. */
export class SpanMaker {
  /** The unfinished span of each level, lowest first. */
  private open: { from: number; parts: Contents[] }[] = [];
  private position: number | undefined;

  /** Takes in the chunk between two cursors, and gives the span that it is to carry, if any. */
  add(from: Cursor, to: Cursor, contents: Contents, canCarry: boolean): Span | undefined {
    if (from.position !== this.position) {
      this.open = Array.from({ length: SPAN_LEVELS }, () => ({ from: from.seq + 1, parts: [] }));
    }
    this.position = to.position;
    // A chunk without events has the `lastSeq` of the one before, so no span can end between the two.
    const span = canCarry && to.seq > from.seq ? this.close(0, to.seq) : undefined;
    this.open[0]?.parts.push(contents);
    return span;
  }

  /** Closes this level and those above it, as far as they are full. The highest is the one that is kept. */
  private close(index: number, seq: number): Span | undefined {
    const open = this.open[index];
    if (open === undefined || open.parts.length < SPAN_PARTS) return undefined;
    const contents = joined(open.parts);
    this.open[index] = { from: seq, parts: [] };
    this.open[index + 1]?.parts.push(contents);
    return (
      this.close(index + 1, seq) ?? {
        level: index + 1,
        from: open.from,
        nodes: toMultirange(contents.nodes),
        rounds: toMultirange(contents.rounds),
        fates: contents.fates,
        oldestRun: contents.oldestRun === Infinity ? null : contents.oldestRun,
      }
    );
  }
}
