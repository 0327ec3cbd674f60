import type { JournalRecord } from "../../engine/records.js";
import type { ExecutionState } from "../../engine/state.js";
import { Packer } from "../../store/journal/packer.js";
import { SpanMaker } from "../../store/journal/spans.js";
import { UNTAGGED_RECORDS } from "../../store/journal/tags.js";

// What encoding a journal has learnt is kept by its state, which outlives a writer: a loop that waits in every round
// gets a new writer for each.

const spanMakers = new WeakMap<ExecutionState, SpanMaker>();
const packers = new WeakMap<ExecutionState, Packer>();

/** Undefined until the journal is long, or enters a loop that may make it so. */
export function spanMakerOf(state: ExecutionState, records: JournalRecord[]): SpanMaker | undefined {
  let maker = spanMakers.get(state);
  if (maker) return maker;
  if (state.position <= UNTAGGED_RECORDS && (state.ended || !records.some(({ kind }) => kind === "entered"))) {
    return undefined;
  }
  maker = new SpanMaker();
  spanMakers.set(state, maker);
  return maker;
}

export function packerOf(state: ExecutionState): Packer {
  return (state.position > 0 && packers.get(state)) || new Packer();
}

/** Call it once all that was packed is committed. A new packer would store a growing list whole again. */
export function keepPacker(state: ExecutionState, packer: Packer): void {
  packer.forgetTexts();
  packers.set(state, packer);
}
