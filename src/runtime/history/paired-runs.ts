import type { Address, Iteration } from "../../engine/records.js";
import type { FoundRun, RunFinder } from "./run-finder.js";

/** A node run, and that of the same node and round in another execution. */
export interface Pair {
  own: FoundRun;
  other: FoundRun | undefined;
}

/** Runs are read in batches that double: an early difference costs little, and a late one few statements. */
const FIRST_BATCH = 128;
const MAX_BATCH = 4096;

const EVERY_RUN = { isAt: (): boolean => true };

function keyOf({ node, iteration }: Address): string {
  return `${node}:${iteration}`;
}

/** One execution's node runs in order, each with its counterpart. It holds one batch at a time. */
export class PairedRuns {
  private batch: Pair[] = [];
  private index = 0;
  private size = FIRST_BATCH;
  private hasMore = true;

  constructor(
    private readonly own: RunFinder,
    private readonly other: RunFinder,
    /** The `seq` of the last run that was passed. */
    public seq: number,
  ) {}

  /** Undefined after the last run, and while `needsReading`. */
  get next(): Pair | undefined {
    return this.batch[this.index];
  }

  get needsReading(): boolean {
    return this.hasMore && this.next === undefined;
  }

  pass(): void {
    this.seq = this.batch[this.index++]?.own.run.seq ?? this.seq;
  }

  async read(): Promise<void> {
    if (!this.needsReading) return;
    const runs = await this.own.find(EVERY_RUN, this.seq, this.size);
    const addresses = runs.map(({ run: { nodeId, iteration } }) => {
      const node = this.other.plan.nodesById.get(nodeId);
      return node && { node: node.index, iteration };
    });
    const others = await this.findAt(addresses.filter((address) => address !== undefined));
    this.batch = runs.map((own, index) => {
      const address = addresses[index];
      return { own, other: address && others.get(keyOf(address)) };
    });
    this.index = 0;
    this.hasMore = runs.length === this.size;
    this.size = Math.min(this.size * 2, MAX_BATCH);
  }

  /** One search for each depth of loops. */
  private async findAt(addresses: Address[]): Promise<Map<string, FoundRun>> {
    const depths = new Set(addresses.map(({ iteration }) => iteration.length));
    const found = await Promise.all(
      [...depths].map((depth) => {
        const wanted = addresses.filter(({ iteration }) => iteration.length === depth);
        const keys = new Set(wanted.map(keyOf));
        const nodes = [...new Set(wanted.map(({ node }) => node))];
        const rounds = wanted.map(({ iteration }): Iteration => iteration);
        return this.other.find({ nodes, rounds, isAt: (address) => keys.has(keyOf(address)) }, 0, Infinity);
      }),
    );
    return new Map(found.flat().map((each) => [keyOf(each.record), each]));
  }
}
