import { NodeError } from "../errors/node-error.js";
import { shorten as shortenTo } from "../values/shorten.js";

export type RefusalKind = "syntax" | "unknown_reference" | "undefined" | "invalid" | "limit";

/** Thrown deep inside an expression, where its text is not known. `explain` makes it the error that users see. */
export class Refusal extends Error {
  readonly kind: RefusalKind;

  constructor(kind: RefusalKind, reason: string) {
    super(reason);
    this.kind = kind;
  }
}

export function syntaxError(reason: string): Refusal {
  return new Refusal("syntax", reason);
}

export function invalid(reason: string): Refusal {
  return new Refusal("invalid", reason);
}

/** Names the expression in a refusal. Any other error is the scope's own, and passes as it is. */
export function explain(error: unknown, source: string): unknown {
  if (!(error instanceof Refusal)) return error;
  return new NodeError(`expression.${error.kind}`, `In ${shorten(source, 200)}: ${error.message}`);
}

export function shorten(text: string, length = 60): string {
  return shortenTo(text, length);
}

/** Runs one of JavaScript's own functions that throws on a bad argument, such as `toFixed(500)`. */
export function native<Result>(call: () => Result): Result {
  try {
    return call();
  } catch (error) {
    if (error instanceof Refusal || !(error instanceof Error)) throw error;
    throw invalid(`${shorten(error.message, 200).replace(/\.$/, "")}.`);
  }
}
