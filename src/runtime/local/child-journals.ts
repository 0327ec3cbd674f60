import type { JournalRecord } from "../../engine/records.js";
import { ReuseRule } from "../../engine/reuse/rule.js";
import type { ExecutionState } from "../../engine/state.js";
import type { ChildRequest } from "../run/surroundings.js";
import { KeptJournal } from "./kept-journal.js";

/** Keeps what sub-workflows did, so that one which a step back has undone half-way repeats none of its calls. */
export class ChildJournals {
  private readonly journals = new Map<string, KeptJournal>();

  /** Lets a new child reuse the results of its basis. Gives the function that keeps its own records. */
  adopt(state: ExecutionState, basis: ChildRequest["basis"]): (records: readonly JournalRecord[]) => void {
    const earlier = basis && this.journals.get(basis.id)?.recordings();
    if (basis && earlier) state.past = new ReuseRule(state, basis.kind, earlier);
    const journal = new KeptJournal(state, earlier);
    this.journals.set(state.identity.id, journal);
    return (records) => journal.add(records);
  }
}
