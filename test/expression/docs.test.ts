import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { CONSTANTS, FUNCTIONS, METHOD_NAMES } from "../../src/expression/library/library.js";
import { fill, refusalOf } from "./evaluation.js";

const page = readFileSync(new URL("../../docs/expressions.md", import.meta.url), "utf8");
const section = (title) => page.split("\n## ").find((text) => text.startsWith(title));
const values = { start: JSON.parse(/```json\n(.*?)\n```/s.exec(page)[1]), refund: null };

test("the page's examples give the results that it shows", () => {
  const examples = [...section("Templates").matchAll(/^\| `(.*)` +\| `(.*)` +\|$/gm)];
  expect(examples.length).toBeGreaterThan(5);
  for (const [, template, result] of examples) expect(fill(template, values)).toEqual(JSON.parse(result));
  expect(section("Errors")).toContain(refusalOf(() => fill("{{ start.nmae }}", values)).message);
});

test("the page lists every method, function and constant", () => {
  const names = [...METHOD_NAMES, ...FUNCTIONS.keys(), ...CONSTANTS.keys()].map((name) => name.split(".").at(-1));
  expect(names.filter((name) => !new RegExp(`\`${name}[\`(]`).test(page))).toEqual([]);
});
