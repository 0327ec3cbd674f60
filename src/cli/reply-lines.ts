import type { NodeOutputDelta } from "../runtime/history/events.js";

/** Turns the deltas of replies into whole lines, as soon as each is complete. */
export class ReplyLines {
  private readonly open = new Map<string, { attempt: number; rest: string; hasShown: boolean }>();

  /** `label` tells one run of a reply from the others. */
  add(label: string, { attempt, text }: NodeOutputDelta): string[] {
    const before = this.open.get(label);
    const goesOn = before?.attempt === attempt;
    const lines = ((goesOn ? before.rest : "") + text).split("\n");
    const rest = lines.pop() as string;
    this.open.set(label, { attempt, rest, hasShown: lines.length > 0 || (goesOn && before.hasShown) });
    const withdrawal = !goesOn && before?.hasShown ? ["takes that back"] : [];
    return [...withdrawal, ...lines.map((line) => `says: ${line}`)];
  }

  end(label: string): string[] {
    const rest = this.open.get(label)?.rest;
    this.open.delete(label);
    return rest ? [`says: ${rest}`] : [];
  }
}
