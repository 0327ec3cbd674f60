import SchemaBuilder from "@pothos/core";
import type { Json } from "../values/json.js";
import type { Context } from "./context.js";

export interface Types {
  Context: Context;
  DefaultFieldNullability: false;
  Scalars: {
    ID: { Input: string; Output: string };
    /** An input that is null as a whole is GraphQL's null, which the scalar never sees. */
    JSON: { Input: NonNullable<Json>; Output: Json };
    /** A number is milliseconds since 1970. */
    DateTime: { Input: never; Output: Date | number };
    /** A gateway's representation of an entity, which is checked where it is resolved. */
    _Any: { Input: unknown; Output: unknown };
  };
}

export type SchemaTypes = PothosSchemaTypes.ExtendDefaultTypes<Types>;

export const builder = new SchemaBuilder<Types>({ defaultFieldNullability: false });
