import { charge, chargePeek, chargeText } from "../operations/budget.js";

/**
 * JavaScript's own search can take the product of both lengths, in one call that nothing interrupts. So it is only
 * asked for the first few characters, and each candidate is charged for before the rest is compared.
 */
const HEAD_LENGTH = 4;

export function findText(text: string, wanted: string, from: number): number {
  const head = wanted.slice(0, HEAD_LENGTH);
  for (let start = Math.min(Math.max(Math.trunc(from), 0), text.length); ; ) {
    const found = text.indexOf(head, start);
    const scanned = (found < 0 ? text.length : found) - start;
    charge(4 + scanned * (head.length > 1 ? 0.75 : 0.25));
    if (found < 0 || isAt(text, wanted, found)) return found;
    start = found + 1;
  }
}

export function findLastText(text: string, wanted: string, from: number): number {
  const head = wanted.slice(0, HEAD_LENGTH);
  for (let start = Math.min(Math.max(Math.trunc(from), 0), text.length); start >= 0; ) {
    const found = text.lastIndexOf(head, start);
    charge(4 + (start - found) * 0.75);
    if (found < 0 || isAt(text, wanted, found)) return found;
    start = found - 1;
  }
  return -1;
}

function isAt(text: string, wanted: string, position: number): boolean {
  if (wanted.length <= HEAD_LENGTH) return true;
  chargeText(wanted.length);
  return text.slice(position, position + wanted.length) === wanted;
}

export interface Match {
  start: number;
  end: number;
  /** The text of each group; null for one that took no part. */
  groups: (string | null)[];
}

/** The occurrences of a text, in order and without overlap. */
export function* matchesOfText(text: string, wanted: string): Generator<Match> {
  chargePeek(text);
  for (let from = 0; from <= text.length; ) {
    const start = findText(text, wanted, from);
    if (start < 0) return;
    charge(4);
    yield { start, end: start + wanted.length, groups: [] };
    from = start + Math.max(wanted.length, 1);
  }
}
