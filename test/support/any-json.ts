import fc from "fast-check";
import type { Json } from "../../src/values/json.js";

const AWKWARD = ["__proto__", "constructor", "\0", "\x1f", "\ud800", "\udc00x", "\\", '"', "", "10", "2", "digest"];

export const anyText = fc.oneof(fc.constantFrom(...AWKWARD), fc.string({ unit: "binary", maxLength: 8 }));

/** Any JSON, with the keys and characters that databases and serialisers tend to lose, and some large parts. */
export const anyJson = fc.letrec<{ json: Json }>((tie) => ({
  json: fc.oneof(
    { maxDepth: 4 },
    fc.constantFrom(null, true, false),
    // JSON has no negative zero.
    fc.double({ noNaN: true, noDefaultInfinity: true }).map((number) => number + 0),
    anyText,
    anyText.map((text) => `${text}.`.repeat(700)),
    fc.array(tie("json"), { maxLength: 4 }),
    fc.array(fc.tuple(anyText, tie("json")), { maxLength: 4 }).map((entries) => Object.fromEntries(entries)),
  ),
})).json;

export function nested(depth: number): Json {
  let value: Json = 0;
  for (let level = 0; level < depth; level++) value = [value];
  return value;
}
