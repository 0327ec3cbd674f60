export type Rule =
  | "run ends"
  | "undisturbed result"
  | "one execution per start"
  | "one result per node run"
  | "no committed node runs again"
  | "no call builds on an uncommitted result"
  | "one idempotency key per node run"
  | "events once and in order"
  | "events as stored"
  | "timers keep their time"
  | "conversation order"
  | "limit of runs"
  | "only documented errors"
  | "process stays up";

const EXAMPLES = 4;

/** The promises that were broken. */
export class Findings {
  private readonly byRule = new Map<Rule, string[]>();

  get isEmpty(): boolean {
    return this.byRule.size === 0;
  }

  has(rule: Rule): boolean {
    return this.byRule.has(rule);
  }

  add(rule: Rule, detail: string): void {
    if (!this.has(rule)) this.byRule.set(rule, []);
    this.byRule.get(rule)?.push(detail);
  }

  describe(): string[] {
    return [...this.byRule].flatMap(([rule, details]) => [
      `VIOLATED ${details.length} times: ${rule}`,
      ...details.slice(0, EXAMPLES).map((detail) => `  ${detail}`),
    ]);
  }
}
