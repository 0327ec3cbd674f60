import { isTransient } from "../store/drivers/errors.js";

const REPEAT_MS = 60_000;

/** Where Stepgraph reports on itself; a pino logger fits. No payload is ever logged. */
export interface Log {
  debug?(fields: object, message: string): void;
  info(fields: object, message: string): void;
  warn(fields: object, message: string): void;
  error(fields: object, message: string): void;
}

/** An error's fields for the log. Drizzle's wrapper quotes the statement's parameters, so only its cause is shown. */
export function describeFault(error: unknown): { fault: string; passing?: true } {
  if (!(error instanceof Error)) return { fault: String(error) };
  if ("params" in error && error.cause !== undefined) return describeFault(error.cause);
  const isPassing = isTransient(error) || ("code" in error && error.code === "UNAVAILABLE");
  return { fault: error.stack ?? error.message, ...(isPassing && { passing: true }) };
}

/** An outage fails every request and every loop, so each message about a passing fault is written once a minute. */
export function withoutFloods(log: Log): Log {
  const written = new Map<string, { at: number; repeats: number }>();
  const sparing =
    (level: "warn" | "error") =>
    (fields: object, message: string): void => {
      const last = written.get(message);
      if (!("passing" in fields)) {
        log[level](fields, message);
      } else if (last !== undefined && performance.now() - last.at < REPEAT_MS) {
        last.repeats++;
      } else {
        written.set(message, { at: performance.now(), repeats: 0 });
        log[level](last?.repeats ? { ...fields, repeatsLeftOut: last.repeats } : fields, message);
      }
    };
  return {
    debug: log.debug?.bind(log),
    info: (fields, message) => log.info(fields, message),
    warn: sparing("warn"),
    error: sparing("error"),
  };
}
