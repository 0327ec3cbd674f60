import { NodeError } from "../../errors/node-error.js";
import { describeLimit, type Limits } from "../../values/limits.js";
import { type Failure, type Job, MEMORY_MIB } from "./protocol.js";

const MAX_QUOTE_LENGTH = 200;

/** Begins the message with the user's line, where it is known. */
function located(code: string, { message = "", line, stack }: Failure, source: string): NodeError {
  const text = line === undefined ? undefined : source.split(/\r\n?|\n/)[line - 1]?.trim();
  const place = line === undefined ? "" : `Line ${line}: `;
  const quoted = text ? `\n  ${text.slice(0, MAX_QUOTE_LENGTH)}` : "";
  const details = { line: line ?? null, ...(stack && { stack }) };
  // Code may read the clock or a random number, so what it throws may pass on another attempt.
  return new NodeError(code, `${place}${message}${quoted}`, { details, retryable: code === "code.error" });
}

export function errorOf(failure: Failure, { language, source }: Job, limits: Limits): NodeError {
  const [family, subject] = language === "jinja" ? ["template", "The template"] : ["code", "The code"];
  switch (failure.kind) {
    case "syntax":
    case "error":
      return located(`${family}.${failure.kind}`, failure, source);
    case "main": {
      const example = language === "python" ? "def main(name): …" : "function main({ name }) { … }";
      return new NodeError("code.no_main", `The code must define a function named main, such as: ${example}`);
    }
    case "output":
      return new NodeError("code.output", `What main returned is not JSON: ${failure.message}`);
    case "size":
      return new NodeError(
        "limit.exceeded",
        `The node's output is larger than ${describeLimit(limits, "maxValueBytes")}.`,
      );
    case "memory": {
      const message = `${subject} needs more than its ${MEMORY_MIB[language]} MiB of memory.`;
      return located(`${family}.memory`, { ...failure, message }, source);
    }
    default:
      return new NodeError("code.crashed", `The sandbox ended during the call. ${failure.message ?? ""}`.trim(), {
        retryable: true,
      });
  }
}
