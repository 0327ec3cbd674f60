import type { EnumRef } from "@pothos/core";
import { builder, type SchemaTypes } from "./builder.js";

/** An enum over a union of strings, named in capitals. The compiler asks for a description of each member. */
export function describedEnum<Value extends string>(
  name: string,
  description: string,
  members: Record<Value, string>,
): EnumRef<SchemaTypes, Value> {
  const values = Object.entries<string>(members).map(
    ([value, description]) => [value.toUpperCase(), { value: value as Value, description }] as const,
  );
  return builder.enumType(name, { description, values: Object.fromEntries(values) }) as EnumRef<SchemaTypes, Value>;
}
