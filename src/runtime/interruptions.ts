import { LRUCache } from "lru-cache";
import type { Failure } from "../engine/records.js";
import type { Claim } from "../store/claims.js";
import { sqlStateOf } from "../store/drivers/errors.js";
import type { Ref } from "../store/ids.js";
import { describeFault, type Log } from "./log.js";

const RECLAIM_MS = 5000;

/** An execution fails once so many tries to go on with it have been cut off at the same place. */
const MAX_RELAPSES = 2;

/** Or once so many of its workers have died in a row. The last two had no other suspect on trial. */
const MAX_CRASHES = 5;

interface Relapses {
  /** The last event that was committed. */
  seq: number;
  count: number;
  sqlState: string | undefined;
}

/** Comes back to the executions that a fault cut off, and tells when that is hopeless: each try may repeat a call. */
export class Interruptions {
  private readonly pending = new Set<string>();
  private readonly relapses = new LRUCache<string, Relapses>({ max: 10_000 });

  constructor(
    private readonly resume: (ref: Ref) => Promise<void>,
    private readonly log: Log,
  ) {}

  /** The journal is whole up to its last commit, so the execution can go on from there. */
  resumeLater(ref: Ref, error: unknown): void {
    const key = ref.id + ref.tenant;
    if (this.pending.has(key)) return;
    this.pending.add(key);
    this.log.error({ executionId: ref.id, ...describeFault(error) }, "An execution was interrupted.");
    setTimeout(() => {
      this.pending.delete(key);
      void this.resume(ref);
    }, RECLAIM_MS).unref();
  }

  isPending(ref: Ref): boolean {
    return this.pending.has(ref.id + ref.tenant);
  }

  /** Notes that an execution which had been resumed got no further than the event `seq`. */
  noteRelapse(id: string, seq: number, error: unknown): void {
    const earlier = this.relapses.get(id);
    this.relapses.set(id, { seq, count: earlier?.seq === seq ? earlier.count + 1 : 1, sqlState: sqlStateOf(error) });
  }

  /** The error to end it with, if it is stuck. The database's own message may quote users' data. */
  verdictOn({ execution: { id, lastSeq: seq }, crashes = 0 }: Claim): Failure | undefined {
    if (crashes >= MAX_CRASHES) {
      const message =
        `The process that ran it died ${crashes} times in a row before it got any further. One of its next nodes may ` +
        "exhaust memory, block or end the process. See the servers' logs.";
      return { code: "execution.crashed", message };
    }
    const noted = this.relapses.get(id);
    if (noted?.seq !== seq || noted.count < MAX_RELAPSES) return undefined;
    const cause = noted.sqlState ? `the database refused it (SQLSTATE ${noted.sqlState})` : "the server met a fault";
    const message = `The run's next step could not be recorded: in several tries ${cause}. See the server's log.`;
    return { code: "execution.not_recorded", message };
  }
}
