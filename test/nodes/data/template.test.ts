import { expect, test } from "vitest";
import type { Json } from "../../../src/values/json.js";
import { chain, node } from "../../support/graph.js";
import { outputOf } from "../../support/run-in-memory.js";

const filled = (text: string, input: Json) => outputOf(chain({ a: node("template", { text }) }), input);

test.each<[Json, string]>([
  ["Ada", "Ada"],
  [0, "0"],
  [false, "false"],
  [null, ""],
  [{ a: [1] }, '{"a":[1]}'],
])("%j is written as %j, alone or among text", async (value, text) => {
  expect(await filled("{{ start }}", value)).toEqual({ text });
  expect(await filled("<{{ start }}>", value)).toEqual({ text: `<${text}>` });
});

test("the braces themselves can be written", async () => {
  expect(await filled('{{ "{{" }} x }}', null)).toEqual({ text: "{{ x }}" });
});
