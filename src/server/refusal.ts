import { type ErrorCode, StepgraphError } from "../errors/stepgraph-error.js";

/** A refusal for which HTTP has a status of its own. */
export class HttpRefusal extends StepgraphError {
  constructor(
    readonly status: number,
    code: ErrorCode,
    message: string,
    readonly headers?: Record<string, string>,
  ) {
    super(code, message);
  }
}
