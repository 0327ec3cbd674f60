import type { Delta, JournalRecord } from "../../engine/records.js";

// A run of deltas as part of one row of a chunk. Each text goes to all the row's nodes: a source and its replies.

/** An attempt, a node's index, and its iteration. */
type Listener = [attempt: number, node: number, ...iteration: number[]];

/** The listeners, the texts, and the milliseconds between each text and the next. */
export type DeltaCells = [listeners: Listener[], texts: string[], gaps: number[]];

function isDelta(record: JournalRecord | undefined): record is Delta {
  return record?.kind === "delta";
}

function isAlike(a: Delta, b: Delta): boolean {
  const [left, right] = [a.of.iteration, b.of.iteration];
  const isSameRound = left === right || left.join() === right.join();
  return a.of.node === b.of.node && a.attempt === b.attempt && isSameRound;
}

function echoes(record: JournalRecord | undefined, first: Delta): record is Delta {
  return isDelta(record) && record.text === first.text && record.at === first.at;
}

/** Takes as many deltas as fit one row, from the one at `start`. */
export function encodeDeltas(records: readonly JournalRecord[], start: number): { cells: DeltaCells; count: number } {
  const first = records[start] as Delta;
  const group = [first];
  for (let next = records[start + 1]; echoes(next, first); next = records[start + group.length]) {
    if (next.of.node === first.of.node) break;
    group.push(next);
  }

  const [texts, gaps]: [string[], number[]] = [[first.text], []];
  for (let last = first, index = start + group.length; ; index += group.length) {
    const lead = records[index];
    if (!isDelta(lead)) break;
    const repeats = group.every((member, offset) => {
      const record = records[index + offset];
      return echoes(record, lead) && isAlike(record, member);
    });
    if (!repeats) break;
    texts.push(lead.text);
    gaps.push(lead.at - last.at);
    last = lead;
  }
  const listeners = group.map(({ attempt, of }): Listener => [attempt, of.node, ...of.iteration]);
  return { cells: [listeners, texts, gaps], count: texts.length * group.length };
}

/** `firstAt` is the time of the first. */
export function decodeDeltas([listeners, texts, gaps]: DeltaCells, firstAt: number): Delta[] {
  const targets = listeners.map(([attempt, node, ...iteration]) => ({ attempt, of: { node, iteration } }));
  const deltas: Delta[] = [];
  let at = firstAt;
  for (const [index, text] of texts.entries()) {
    for (const { attempt, of } of targets) deltas.push({ kind: "delta", at, of, attempt, text });
    at += gaps[index] ?? 0;
  }
  return deltas;
}
