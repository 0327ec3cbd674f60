import type { Argument, Callback, Value } from "../operations/value.js";

/** `callback` is the function among the arguments, where `CALLBACKS` allows one; `args` holds null in its place. */
export type Method<Self> = (self: Self, args: Value[], callback: Callback | undefined) => Value;
export type GlobalFunction = (args: Value[], callback: Callback | undefined) => Value;

/** The compiler sees to it that these get their function. */
export type IteratingMethod = (list: Value[], callback: Callback, args: Value[]) => Value;

export type Methods<Self> = Record<string, Method<Self>>;

/** A `Map`, so that no name that an expression writes can find a prototype's member. */
export function tableOf<Entry>(...records: Record<string, Entry>[]): ReadonlyMap<string, Entry> {
  return new Map(records.flatMap((record) => Object.entries(record)));
}

export function optional<Result>(argument: Argument, convert: (value: Value) => Result): Result | undefined {
  return argument === undefined ? undefined : convert(argument);
}
