import { readFileSync } from "node:fs";
import { isEnumType, isIntrospectionType, isSpecifiedScalarType, validateSchema } from "graphql";
import { expect, test } from "vitest";
import { printedSchema, schema } from "../../src/graphql/schema.js";

test("schema.graphql is current; `npm run generate` rewrites it", () => {
  expect(readFileSync(new URL("../../schema.graphql", import.meta.url), "utf8")).toBe(printedSchema());
});

test("the schema is valid", () => {
  expect(validateSchema(schema)).toEqual([]);
});

test("every type, field, argument and enum value is described", () => {
  const parts = new Map<string, string | null | undefined>();
  for (const type of Object.values(schema.getTypeMap())) {
    if (isIntrospectionType(type) || isSpecifiedScalarType(type)) continue;
    parts.set(type.name, type.description);
    const members = isEnumType(type) ? type.getValues() : "getFields" in type ? Object.values(type.getFields()) : [];
    for (const member of members) {
      parts.set(`${type.name}.${member.name}`, member.description);
      for (const { name, description } of member.args ?? [])
        parts.set(`${type.name}.${member.name}(${name})`, description);
    }
  }
  expect([...parts.keys()]).toEqual(expect.arrayContaining(["Query.workflows(search)", "ExecutionMode.MANUAL"]));
  expect([...parts].filter(([, description]) => !description)).toEqual([]);
});
