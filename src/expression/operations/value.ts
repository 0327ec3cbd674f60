import { preview } from "../../values/json.js";
import { invalid, Refusal } from "../refusal.js";

/** What an expression works with on the way to its result: JSON, numbers that are not finite, and the specials. */
export type Value = null | boolean | number | string | Value[] | ValueObject | Special;

export interface ValueObject {
  [key: string]: Value;
}

/** An argument, which the caller may have left out. */
export type Argument = Value | undefined;

/** An arrow function. It is no `Value`, so it cannot be stored, returned or made to call itself. */
export type Callback = (...args: Value[]) => Value;

/** A value that JSON has no form for. Its JavaScript fields are out of an expression's reach. */
export abstract class Special {
  abstract readonly description: string;
}

/** JavaScript's `undefined`, which remembers where it came from, so that a late misuse can still name the typo. */
export class Missing extends Special {
  readonly description = "undefined";
  readonly reason: () => string;

  constructor(reason: () => string) {
    super();
    this.reason = reason;
  }
}

export const UNDEFINED = new Missing(() => "undefined can only be tested or compared for equality. Use null.");

const LATEST_TIME = 8.64e15;

export class DateValue extends Special {
  readonly description: string;
  /** Milliseconds since 1970, or NaN. */
  readonly time: number;

  constructor(time: number) {
    super();
    const isValid = Math.abs(time) <= LATEST_TIME;
    this.time = isValid ? Math.trunc(time) : Number.NaN;
    this.description = isValid ? "a date" : "an invalid date";
  }

  toJSON(): string {
    if (Number.isNaN(this.time)) {
      throw invalid('the date is invalid. Write it like "2030-01-31" or "2030-01-31T09:30:00Z".');
    }
    return new Date(this.time).toISOString();
  }
}

export class SetValue extends Special {
  readonly description = "a Set";
  readonly members = new Set<Value>();
}

export function isPlainObject(value: Argument): value is ValueObject {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof Special);
}

export function isNullish(value: Value): boolean {
  return value === null || value instanceof Missing;
}

export function isTruthy(value: Value): boolean {
  return typeof value === "object" ? !isNullish(value) : Boolean(value);
}

export function describe(value: Value): string {
  if (typeof value === "number") return String(value);
  if (typeof value !== "object" || value === null) return preview(value);
  if (value instanceof Special) return value.description;
  return Array.isArray(value) ? "a list" : "an object";
}

/** The refusal for a value that is not what an operation needs. */
export function mismatch(value: Argument, expected: string, advice = ""): Refusal {
  if (value instanceof Missing) return new Refusal("undefined", value.reason());
  if (value === undefined) return invalid(`an argument is missing: expected ${expected}.`);
  return invalid(`expected ${expected}, but got ${describe(value)}.${advice && ` ${advice}`}`);
}

export function notFinite(value: number): Refusal {
  return mismatch(value, "a finite number", "Look for a division by zero, or for text that is not a number or a date.");
}
