import { EXIT } from "./exit-code.js";

/** Under `npm start` one Ctrl-C comes twice: from the terminal, and passed on by npm. */
const ECHO_MS = 250;

/** Aborts at the first SIGINT or SIGTERM. A second one ends the process at once. */
export function watchSignals(): AbortSignal {
  const controller = new AbortController();
  let firstAt = 0;
  const hear = (): void => {
    if (!controller.signal.aborted) {
      firstAt = performance.now();
      controller.abort();
    } else if (performance.now() - firstAt > ECHO_MS) {
      process.exit(EXIT.failed);
    }
  };
  process.on("SIGINT", hear).on("SIGTERM", hear);
  return controller.signal;
}
