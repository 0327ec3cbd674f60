const OPENING = "<think>";
const CLOSING = "</think>";

/** Takes a leading `<think>` block out of an answer as it streams. Open models write their reasoning so. */
export class ThinkTags {
  text = "";
  private thought = "";
  /** The white space before anything else. A model may send a great deal, so it is looked at only once. */
  private indent = "";
  /** What can't be placed yet, since it may be the beginning of a tag. */
  private held = "";
  private phase: "opening" | "thinking" | "gap" | "answer" = "opening";

  constructor(private readonly onText: (piece: string) => void) {}

  get reasoning(): string {
    return this.thought.trim();
  }

  push(piece: string): void {
    this.held += piece;
    if (this.phase === "opening") this.open();
    if (this.phase === "thinking") this.think();
    if (this.phase === "gap") {
      this.held = this.held.trimStart();
      if (this.held !== "") this.phase = "answer";
    }
    if (this.phase === "answer") this.release();
  }

  end(): void {
    if (this.phase === "thinking") this.thought += this.held;
    else this.release();
  }

  private open(): void {
    const start = this.held.trimStart();
    this.indent += this.held.slice(0, this.held.length - start.length);
    this.held = start;
    if (start.startsWith(OPENING)) {
      this.indent = "";
      this.held = start.slice(OPENING.length);
      this.phase = "thinking";
    } else if (!OPENING.startsWith(start)) this.phase = "answer";
  }

  private think(): void {
    const closing = this.held.indexOf(CLOSING);
    const end = closing === -1 ? Math.max(0, this.held.length - CLOSING.length) : closing;
    this.thought += this.held.slice(0, end);
    this.held = this.held.slice(closing === -1 ? end : end + CLOSING.length);
    if (closing !== -1) this.phase = "gap";
  }

  private release(): void {
    const piece = this.indent + this.held;
    if (piece === "") return;
    this.indent = "";
    this.held = "";
    this.text += piece;
    this.onText(piece);
  }
}
