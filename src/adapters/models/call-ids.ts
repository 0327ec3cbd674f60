import { createHash } from "node:crypto";

/** Nine letters and digits suit every provider; Mistral takes nothing else. */
const PORTABLE_LENGTH = 9;

/** Gives each tool call an id that no other has. The same calls get the same ids, which keeps a prompt cacheable. */
export class CallIds {
  private readonly used = new Set<string>();

  constructor(private readonly isAccepted: (id: string) => boolean) {}

  /** The id itself, if it is accepted and free. */
  take(wanted: string): string {
    let id = wanted;
    while (this.used.has(id) || !this.isAccepted(id)) {
      id = createHash("sha256").update(`${this.used.size} ${id}`).digest("hex").slice(0, PORTABLE_LENGTH);
    }
    this.used.add(id);
    return id;
  }
}
