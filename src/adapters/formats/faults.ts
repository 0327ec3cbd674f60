import { NodeError } from "../../errors/node-error.js";
import { describeLimit, type Limits } from "../../values/limits.js";

export function unreadable(message: string): NodeError {
  return new NodeError("parse.invalid", message);
}

/** It could be read in two ways, and the message names the option that decides. */
export function ambiguous(message: string): NodeError {
  return new NodeError("parse.ambiguous", message);
}

export function unwritable(message: string): NodeError {
  return new NodeError("format.invalid", message);
}

/** `problem` ends where the limit's name can follow, as in "The table is larger than". */
export function overLimit(problem: string, limits: Limits, limit: keyof Limits = "maxValueBytes"): NodeError {
  return new NodeError("limit.exceeded", `${problem} ${describeLimit(limits, limit)}.`);
}
