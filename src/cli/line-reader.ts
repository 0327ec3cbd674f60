import { createInterface, type Interface } from "node:readline";
import { printable } from "./terminal.js";

/** Standard input has no more lines. */
export class EndOfInput extends Error {}

/** Gives the words that could stand at the end of a line, and the part of it that they would replace. */
export type Completer = (line: string) => [words: string[], typed: string];

/** Reads standard input a line at a time, from a person or a pipe. Prompts go to standard error. */
export class LineReader {
  /** Whether the line is being edited on the screen, where other output would garble it. */
  readonly isTerminal = Boolean(process.stdin.isTTY && process.stderr.isTTY);
  private readonly reader: Interface;
  private lines: string[] = [];
  /** `--input-file -` has read it to its end. */
  private isClosed = process.stdin.readableEnded;
  private wake: (() => void) | undefined;

  constructor(completer?: Completer) {
    const { isTerminal: terminal } = this;
    this.reader = createInterface({
      input: process.stdin,
      output: process.stderr,
      terminal,
      completer,
      crlfDelay: Infinity,
    });
    this.reader.on("line", (line) => {
      this.lines.push(line);
      // A pipe may never end, as that of `yes` doesn't.
      if (!process.stdin.isTTY) process.stdin.pause();
      this.wake?.();
    });
    const end = (): void => {
      this.isClosed = true;
      this.wake?.();
    };
    this.reader.on("close", end).on("error", end);
    // While a line is edited, Ctrl-C is a key and no signal.
    this.reader.on("SIGINT", () => process.emit("SIGINT", "SIGINT"));
  }

  /** What a person typed before a question showed is no answer to it. A pipe's lines all count. */
  dropTyped(): void {
    if (process.stdin.isTTY) this.lines = [];
    if (!this.isTerminal || this.isClosed) return;
    this.reader.setPrompt("");
    this.reader.write(null, { ctrl: true, name: "e" });
    this.reader.write(null, { ctrl: true, name: "u" });
  }

  /** Throws `EndOfInput`, or the signal's reason. */
  async read(prompt: string, signal: AbortSignal): Promise<string> {
    signal.throwIfAborted();
    if (!this.isClosed && process.stdin.isTTY) {
      this.reader.setPrompt(printable(prompt));
      this.reader.prompt();
    }
    const wake = (): void => this.wake?.();
    signal.addEventListener("abort", wake);
    while (this.lines.length === 0 && !this.isClosed && !signal.aborted) {
      process.stdin.resume();
      await new Promise<void>((resolve) => {
        this.wake = resolve;
      });
    }
    signal.removeEventListener("abort", wake);

    const line = signal.aborted ? undefined : this.lines.shift();
    if (line === undefined) {
      if (this.isTerminal && this.isClosed) process.stderr.write("\n");
      this.dropTyped();
      signal.throwIfAborted();
      throw new EndOfInput();
    }
    if (!process.stdin.isTTY) process.stderr.write(`${printable(prompt + line)}\n`);
    return line;
  }
}
