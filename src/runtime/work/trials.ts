import { setTimeout as sleep } from "node:timers/promises";
import type { Claim, ClaimStore } from "../../store/claims.js";
import { describeFault, type Log } from "../log.js";
import type { Residents } from "../residents.js";
import type { Capacity } from "./capacity.js";

const POLL_MS = 50;

/**
 * An execution that kills its worker takes all the others there with it, so a crash proves nothing against any of them.
 * Those that were in two in a row go on a few at a time, and then alone, until each has got further or proved to be it.
 */
export class Trials {
  private isSitting = false;

  constructor(
    private readonly claims: ClaimStore,
    private readonly residents: Residents,
    private readonly capacity: Capacity,
    private readonly log: Log,
  ) {}

  /** Tries the suspects that there are, unless it is doing so. */
  hold(): void {
    if (this.isSitting) return;
    this.isSitting = true;
    this.sit()
      .catch((error: unknown) => this.log.warn(describeFault(error), "Executions could not be taken over yet."))
      .finally(() => {
        this.isSitting = false;
      });
  }

  private async sit(): Promise<void> {
    while (this.capacity.size > 0) {
      // A worker under a backlog is nearly always full, so one may exceed its size.
      const suspects = await this.claims.claimSuspects(Math.max(this.capacity.room, 1));
      if (suspects.length === 0) return;
      await Promise.all(suspects.map((suspect) => this.try(suspect)));
    }
  }

  private async try(claim: Claim): Promise<void> {
    const runner = await this.residents.takeUp(claim, { evenIfFull: true });
    while (runner && !runner.isClosed && runner.state.seq === claim.execution.lastSeq) await sleep(POLL_MS);
  }
}
