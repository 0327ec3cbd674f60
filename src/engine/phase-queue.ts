/** The items in one phase, oldest first. An item leaves by changing phase, so folding a journal needs no removal. */
export class PhaseQueue<Item extends { phase: string }> {
  private items: Item[] = [];
  private head = 0;

  constructor(private readonly phase: Item["phase"]) {}

  push(item: Item): void {
    this.first();
    this.items.push(item);
  }

  first(): Item | undefined {
    const { items } = this;
    while (this.head < items.length && items[this.head]?.phase !== this.phase) this.head++;
    if (this.head >= 64 && this.head * 2 >= items.length) {
      this.items = items.slice(this.head);
      this.head = 0;
    }
    return this.head < this.items.length ? this.items[this.head] : undefined;
  }

  /** An item that left and came back may still have its old place. Only its last counts. */
  all(): Item[] {
    const inPhase = this.items.slice(this.head).filter((item) => item.phase === this.phase);
    return [...new Set(inPhase.reverse())].reverse();
  }
}
