import { NodeError } from "../../errors/node-error.js";
import { describeLimit, type Limits } from "../../values/limits.js";
import type { Masker } from "./masker.js";

/** Screens one text as a node streams it: for its size, and for secrets, which may come in several pieces. */
export class Speech {
  /** Whether any of it has been let through. */
  hasBegun = false;
  private held = "";
  private length = 0;

  constructor(private readonly limits: Limits) {}

  /** What can be sent of the text so far. The node's output supplies whatever is held back at the end. */
  take(text: string, masker: Masker | undefined): string {
    this.length += text.length;
    if (this.length > this.limits.maxValueBytes) {
      const limit = describeLimit(this.limits, "maxValueBytes");
      throw new NodeError("limit.exceeded", `The node's streamed text is larger than ${limit}.`);
    }
    const piece = masker ? this.withoutSecrets(text, masker) : text;
    this.hasBegun ||= piece !== "";
    return piece;
  }

  private withoutSecrets(text: string, masker: Masker): string {
    const unsent = this.held + text;
    const safe = masker.safeLength(unsent);
    this.held = unsent.slice(safe);
    return masker.text(unsent.slice(0, safe));
  }
}
