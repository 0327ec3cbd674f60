import fc from "fast-check";
import { expect, it } from "vitest";
import { split } from "../../../src/adapters/text/split.js";

function passagesOf(text: string, passageSize = 100, passageOverlap = 0): string[] {
  return [...split(text, { passageSize, passageOverlap })].map(({ start, end }) => text.slice(start, end));
}

it("keeps all the text, in order, within the size, and parts no character", () => {
  const piece = fc.constantFrom(
    "word",
    " ",
    "\n",
    "\n\n",
    ". A",
    "。",
    "退款",
    "😀",
    "\n# Title\n",
    "\n```\n",
    "x".repeat(130),
    " ".repeat(130),
  );
  const texts = fc.array(piece, { maxLength: 200, size: "max" }).map((pieces) => pieces.join(""));
  fc.assert(
    fc.property(texts, fc.integer({ min: 0, max: 50 }), (text, passageOverlap) => {
      let last = { start: -1, end: 0 };
      for (const { start, end } of split(text, { passageSize: 100, passageOverlap })) {
        const passage = text.slice(start, end);
        expect(text.slice(last.end, start).trim()).toBe("");
        expect(start > last.start && end > last.end && last.end - start <= passageOverlap).toBe(true);
        expect(passage.length <= 100 && passage.isWellFormed() && passage === passage.trim()).toBe(true);
        last = { start, end };
      }
      expect(text.slice(last.end).trim()).toBe("");
    }),
  );
});

it("cuts at a paragraph before a sentence, and repeats whole sentences", () => {
  const [a, b, c] = ["First", "Second", "Third"].map((word) => `${word} comes a sentence of some length.`);
  expect(passagesOf(`${a}\n\n${b} ${c}`)).toEqual([a, `${b} ${c}`]);
  expect(passagesOf(`${a} ${b} ${c}`, 100, 45)).toEqual([`${a} ${b}`, `${b} ${c}`]);
});

it("begins a passage at each heading, but not at a comment in code", () => {
  const text = "# A\n## B\none\n```sh\n# comment\n```\n## C ##\ntwo\n\nD\n===\nthree";
  expect([...split(text, { passageSize: 100, passageOverlap: 0 })].map(({ heading }) => heading)).toEqual([
    "A > B",
    "A > C",
    "D",
  ]);
});

it("never cuts a Chinese word, even without punctuation", () => {
  const words = ["顾客", "可以", "申请", "退款", "的", "商品"];
  const passages = passagesOf(words.join("").repeat(200), 101);
  expect(passages.length).toBeGreaterThan(20);
  for (const passage of passages) expect(passage).toMatch(new RegExp(`^(${words.join("|")})+$`));
});
