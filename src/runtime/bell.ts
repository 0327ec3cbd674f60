import { within } from "./clock.js";

/** Wakes a loop that sleeps between its rounds. A ring during a round cuts the next sleep short. */
export class Bell {
  private hasRung = false;
  private wake: (() => void) | undefined;

  readonly ring = (): void => {
    this.hasRung = true;
    this.wake?.();
  };

  /** Resolves at a ring, or after that long. */
  async sleep(ms: number): Promise<void> {
    if (!this.hasRung) {
      const rung = new Promise<void>((resolve) => {
        this.wake = resolve;
      });
      await within(ms, rung);
    }
    this.hasRung = false;
  }
}
