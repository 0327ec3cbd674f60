import { createHash } from "node:crypto";

/** Repeatable chance. Each name has a sequence of its own, so that timing does not change what another part draws. */
export class Dice {
  private throws = 0;

  constructor(
    private readonly seed: number,
    private readonly name: string,
  ) {}

  below(count: number): number {
    return (
      createHash("sha256")
        .update(`${this.seed} ${this.name} ${this.throws++}`)
        .digest()
        .readUInt32BE() % count
    );
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.below(items.length)];
  }

  /** So many items, in rounds that each hold every one in a new order. */
  deal<Item>(items: readonly Item[], count: number): Item[] {
    const round: Item[] = [];
    return Array.from({ length: count }, () => {
      if (round.length === 0) round.push(...items);
      return round.splice(this.below(round.length), 1)[0];
    });
  }
}
