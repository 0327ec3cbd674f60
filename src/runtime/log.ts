/** Where Stepgraph reports on itself; a pino logger fits. No payload is ever logged. */
export interface Log {
  info(fields: object, message: string): void;
  warn(fields: object, message: string): void;
  error(fields: object, message: string): void;
}

/** An error's fields for the log. Drizzle's wrapper quotes the statement's parameters, so only its cause is shown. */
export function describeFault(error: unknown): { fault: string } {
  if (!(error instanceof Error)) return { fault: String(error) };
  if ("params" in error && error.cause !== undefined) return describeFault(error.cause);
  return { fault: error.stack ?? error.message };
}
