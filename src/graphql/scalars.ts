import { GraphQLError, Kind, type ValueNode } from "graphql";
import { getOwn, type Json, type JsonObject } from "../values/json.js";
import { isLargeInteger } from "../values/parse-json.js";
import { builder } from "./builder.js";

function readNumber(node: ValueNode, text: string): Json {
  if (isLargeInteger(text)) return text;
  if (Number.isFinite(Number(text))) return Number(text);
  throw new GraphQLError("The number is too large. Write it in quotes to keep it as text.", { nodes: node });
}

/** Undefined for a variable that was left out. GraphQL's own reader would round large integers. */
function readLiteral(node: ValueNode, variables: JsonObject): Json | undefined {
  switch (node.kind) {
    case Kind.NULL:
      return null;
    case Kind.STRING:
    case Kind.BOOLEAN:
      return node.value;
    case Kind.INT:
    case Kind.FLOAT:
      return readNumber(node, node.value);
    case Kind.LIST:
      return node.values.map((item) => readLiteral(item, variables) ?? null);
    case Kind.OBJECT:
      return Object.fromEntries(
        node.fields.flatMap((field) => {
          const value = readLiteral(field.value, variables);
          return value === undefined ? [] : [[field.name.value, value]];
        }),
      );
    case Kind.VARIABLE:
      return getOwn(variables, node.name.value);
    case Kind.ENUM:
      throw new GraphQLError("A bare word is not JSON. Put text in double quotes.", { nodes: node });
  }
}

builder.scalarType("JSON", {
  description: "Any JSON value. An integer beyond 2^53 is kept as its digits in a string.",
  serialize: (value) => value,
  parseValue: (value) => value as NonNullable<Json>,
  parseLiteral: (node, variables) => readLiteral(node, (variables ?? {}) as JsonObject) as NonNullable<Json>,
});

builder.scalarType("DateTime", {
  description: "An instant as ISO 8601 text in UTC, such as `2030-01-31T09:30:00.000Z`.",
  serialize: (value) => new Date(value).toISOString(),
});
