import { expect, test } from "vitest";
import { readJsonText } from "../../src/cli/read-json.js";

test.for<[string, string, RegExp]>([
  ["a missing comma", '{\n  "a": 1\n  "b": 2\n}', /^f:3:3: .*comma is missing/],
  ["a comma too many, with CRLF", '{\r\n  "a": [1,\r\n  ]\r\n}', /^f:3:3: .*comma too many/],
  ["a bare word", '{\n  "a": True\n}', /^f:2:8: .*true, false and null/],
  ["single quotes", "{ 'a': 1 }", /^f:1:3: .*straight double quotes/],
  ["curly quotes", "{ “a”: 1 }", /^f:1:3: .*straight double quotes/],
  ["a comment", "{\n  // why\n}", /^f:2:3: .*no comments/],
  ["a Windows path", '{ "a": "C:\\dir" }', /^f:1:8: .*lone backslash/],
  ["a line break in a text", '{ "a": "one\ntwo" }', /^f:1:8: .*not closed on its line/],
  ["a cut-off end", '{\n  "a": [1', /^f:2:10: .*closing \] is missing/],
  ["two documents", "{}\n{}", /^f:2:1: .*has ended before this/],
  ["a number too large", "[\n  1e999\n]", /^f:2:3: The number is too large/],
  ["nothing", " \n", /^f: It is empty/],
  ["endless nesting", "[".repeat(200_000), /^f:.* Not valid JSON\./],
])("%s is refused with its place and cause", async ([, text, message]) => {
  await expect(readJsonText(text, "f")).rejects.toThrow(message);
});
