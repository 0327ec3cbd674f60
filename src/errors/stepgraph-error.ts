export type ErrorCode =
  "UNAUTHENTICATED" | "FORBIDDEN" | "NOT_FOUND" | "BAD_USER_INPUT" | "CONFLICT" | "LIMIT_EXCEEDED" | "UNAVAILABLE";

/** A refusal that the caller may see. Its message says what is wrong and how to mend it. */
export class StepgraphError extends Error {
  override readonly name = "StepgraphError";
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

export function notFound(kind: string, id: string): StepgraphError {
  return new StepgraphError("NOT_FOUND", `There is no ${kind} with the id ${JSON.stringify(id.slice(0, 100))}.`);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Whether asking again would be refused again. An outage passes, and so is none. */
export function isRefusal(error: unknown): error is StepgraphError {
  return error instanceof StepgraphError && error.code !== "UNAVAILABLE";
}
