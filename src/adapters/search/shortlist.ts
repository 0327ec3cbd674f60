export interface Scored {
  number: number;
  score: number;
}

/** Whether a passage may be found at all. */
export type Admission = (number: number) => boolean;

/** Keeps the best of the passages that it is offered. Most cost one comparison. */
export class Shortlist {
  private kept: Scored[] = [];
  private floor = -Infinity;

  constructor(
    private readonly size: number,
    private readonly admits?: Admission,
  ) {}

  offer(number: number, score: number): void {
    if (score <= this.floor || this.admits?.(number) === false) return;
    this.kept.push({ number, score });
    if (this.kept.length === 2 * this.size) this.floor = (this.best().at(-1) as Scored).score;
  }

  /** The best first. */
  best(): Scored[] {
    this.kept = this.kept.sort((a, b) => b.score - a.score || a.number - b.number).slice(0, this.size);
    return this.kept;
  }
}

/** `bounds` ascend: a range's first number, the one after its last, and so on. */
export function withinRanges(bounds: number[]): Admission {
  return (number) => {
    let [low, high] = [0, bounds.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((bounds[middle] as number) <= number) low = middle + 1;
      else high = middle;
    }
    return low % 2 === 1;
  };
}
