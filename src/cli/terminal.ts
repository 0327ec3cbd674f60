import { Console } from "node:console";
import type { Writable } from "node:stream";

/** Control characters, line separators, and the marks that reverse the direction of text. */
const UNSAFE = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

function escaped(character: string): string {
  return character === "\n" ? "\\n" : `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** One line that can neither move the cursor nor pass for two. */
export function printable(text: string): string {
  return text.replace(UNSAFE, escaped);
}

/** Keeps the line breaks. JSON text stays the same JSON, since what is escaped can only stand in its strings. */
export function printableLines(text: string): string {
  return text.replace(UNSAFE, (character) => (character === "\n" ? character : escaped(character)));
}

export function printLines(stream: Writable, lines: readonly string[]): void {
  if (lines.length > 0) stream.write(`${lines.map(printable).join("\n")}\n`);
}

/** Standard output holds the result alone, whatever a user's node prints. */
export function sendConsoleToStderr(): void {
  Object.assign(console, new Console(process.stderr));
}

/** A reader that leaves early, as `head` does, is no failure. A full disk is. */
export function watchOutput(): void {
  process.stderr.on("error", () => {});
  process.stdout.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code === "EPIPE") return;
    printLines(process.stderr, [`error: Cannot write the output (${error.message}).`]);
    process.exit(1);
  });
}

/** A user's nodes may hold timers or sockets, so the process is ended for them, but only once its pipes are empty. */
export async function exit(code: number): Promise<never> {
  const flush = (stream: Writable): Promise<unknown> => new Promise((resolve) => stream.write("", resolve));
  await Promise.all([flush(process.stdout), flush(process.stderr)]);
  // A failed write reports itself a moment after its callback.
  await new Promise(setImmediate);
  process.exit(code);
}
