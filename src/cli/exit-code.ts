import type { StepgraphError } from "../errors/stepgraph-error.js";

export const EXIT = {
  ok: 0,
  /** The run failed or was stopped, or something that the command needs is not to be had. */
  failed: 1,
  /** A flag, setting, file or input is wrong. Nothing ran, and nothing was stored. */
  invalid: 2,
} as const;

export function exitCodeOf({ code }: StepgraphError): number {
  return code === "BAD_USER_INPUT" || code === "LIMIT_EXCEEDED" ? EXIT.invalid : EXIT.failed;
}
