import type { JournalRecord } from "../../engine/records.js";
import type { Append } from "../../store/journal/append.js";
import type { Cursor } from "../../store/journal/codec.js";

/** Somewhat under a chunk, so that the commit which merges them mostly fits into the same one. */
const MAX_DRAFT_RECORDS = 224;

/**
 * A stream commits every few words, and a row for each would be many times their size. So a commit of deltas alone is
 * a draft, and the next other commit, or the one that fills a chunk, stores the drafts again with its own records.
 */
export class Drafts {
  private open: Append["replaces"];
  /** The first is by chance, or streams that began together would all merge in one slow commit, again and again. */
  private limit = Math.random() * MAX_DRAFT_RECORDS;

  /** How the next append is to be stored. */
  add(from: Cursor, records: JournalRecord[]): Pick<Append, "isDraft" | "replaces"> | undefined {
    const { open } = this;
    if (records.length === 0) return undefined;
    const count = (open?.records.length ?? 0) + records.length;
    if (count < this.limit && records.every(({ kind }) => kind === "delta")) {
      this.open ??= { from, records: [] };
      this.open.records.push(...records);
      return { isDraft: true };
    }
    this.open = undefined;
    if (count >= this.limit) this.limit = MAX_DRAFT_RECORDS;
    return open && { replaces: open };
  }
}
