import { EXIT } from "./exit-code.js";

/** Under npm one Ctrl-C can come twice: from the terminal, and passed on by npm. */
const ECHO_MS = 250;
const PARENT_POLL_MS = 250;

const firstParent = process.ppid;

/** npm passes a SIGTERM on to its shell alone. Where that is dash, it dies and leaves us holding the port and folder. */
function watchNpmShell(onGone: () => void): void {
  if (!["start", "npx"].includes(process.env.npm_lifecycle_event ?? "")) return;
  setInterval(() => process.ppid !== firstParent && onGone(), PARENT_POLL_MS).unref();
}

/** For a command that outlives a Ctrl-C. SIGTERM still ends it. */
export function watchInterrupts({ interrupt, terminate }: { interrupt(): void; terminate(): void }): void {
  let lastAt = -Infinity;
  process.on("SIGTERM", terminate).on("SIGINT", () => {
    if (performance.now() - lastAt <= ECHO_MS) return;
    lastAt = performance.now();
    interrupt();
  });
  watchNpmShell(terminate);
}

/** Aborts at the first SIGINT or SIGTERM. A second one ends the process at once. */
export function watchSignals(): AbortSignal {
  const controller = new AbortController();
  let firstAt: number | undefined;
  const hear = (): void => {
    firstAt ??= performance.now();
    if (performance.now() - firstAt > ECHO_MS) process.exit(EXIT.failed);
    controller.abort();
  };
  process.on("SIGINT", hear).on("SIGTERM", hear);
  watchNpmShell(() => controller.abort());
  return controller.signal;
}
