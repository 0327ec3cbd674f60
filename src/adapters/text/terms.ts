// The terms by which a text is found. Stored indexes hold them, so a change here calls for indexing anew.

import { stemmer as stemEnglish } from "@orama/stemmers/english";
import { stemmer as stemRussian } from "@orama/stemmers/russian";
import { LRUCache } from "lru-cache";
import { segmentWords } from "./segmenter.js";
import { STOP_WORDS } from "./stop-words.js";

const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}ー\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}`;
const LETTERS = String.raw`[[\p{L}\p{M}\p{N}]--[${UNSPACED}]]{1,64}`;
const JOINER = String.raw`(?:[\-‐–_.\/'’]|(?<=\d),(?=\d{3}))`;

/** A run of a script without spaces, or words joined as in "sku-1234" and "1,000". Bounds keep each step short. */
const TOKEN = new RegExp(`([${UNSPACED}]{1,256})|${LETTERS}(?:${JOINER}${LETTERS}){0,7}`, "gv");
const PART = /\p{N}+|[\p{L}\p{M}]+/gu;

/** Soft hyphens, joiners and marks of stress, which a reader doesn't type. */
const UNSEEN = /\p{Cf}|\u0301/gu;

/** What English adds after an apostrophe. */
const CLITIC = /(?<=[\p{L}\p{N}])['’](?:[dmst]|ll|re|ve)(?![\p{L}\p{N}])/giu;
/** Signs that are part of a name, as in C++ and C#. */
const SIGNED_LETTER = /(?<![\p{L}\p{N}])([a-z])(\+\+|#)(?![\p{L}])/giu;
/** A capital that grammar calls for, in a word of one letter. */
const GRAMMARS_CAPITAL = /\p{Lu}(?<=(?:^|[.!?]\s)\s*.)(?=\s)|(?<!\p{L})[IЯ](?!\p{L})/gu;

const known = new LRUCache<string, string[]>({ max: 30_000 });

function tidy(text: string): string {
  const plain = text.normalize("NFKC").replace(UNSEEN, "").replace(CLITIC, "");
  return plain.replace(SIGNED_LETTER, (_, letter, signs) => letter + (signs === "#" ? "sharp" : "pp"));
}

function fold(word: string): string {
  return word.toLowerCase().replaceAll("ё", "е");
}

/** In capitals a stop word is a name, as in "IT policy" and "vitamin A". */
function counts(word: string): boolean {
  return word === word.toUpperCase() || !STOP_WORDS.has(fold(word));
}

function stem(written: string): string {
  const word = fold(written);
  if (/^[а-я]+$/.test(word)) return stemRussian(word);
  const plain = word.normalize("NFD").replace(/(?<=[a-z])\p{M}+/gu, "");
  return /^[a-z]+$/.test(plain) ? stemEnglish(plain) : plain;
}

/** A code counts whole and by its parts, so "SKU-1234", "sku1234" and "SKU 1234" find each other. */
function termsOfWord(word: string): string[] {
  let terms = known.get(word);
  if (terms === undefined) {
    const parts = word.match(PART) ?? [];
    terms = parts.filter(counts).map(stem);
    if (parts.length > 1) terms.push(stem(parts.join("")));
    known.set(word, terms);
  }
  return terms;
}

function pairsOf(run: string): string[] {
  const characters = [...run];
  return characters.slice(1).map((character, index) => characters[index] + character);
}

/** With repeats. Chinese is indexed by characters and their pairs, which no dictionary's idea of a word can hide. */
export function termsOfPassage(text: string): string[] {
  const terms: string[] = [];
  for (const [token, run] of tidy(text).matchAll(TOKEN)) {
    if (run === undefined) terms.push(...termsOfWord(token));
    else terms.push(...run, ...pairsOf(run));
  }
  return terms;
}

/** The pairs within each word. Lone characters side by side may be a word that the dictionary lacks. */
function termsOfAskedRun(run: string): string[] {
  const terms: string[] = [];
  let lone = "";
  for (const { segment: word } of segmentWords(run)) {
    const isLone = [...word].length === 1;
    const isKept = !STOP_WORDS.has(word);
    if (isKept) terms.push(...(isLone ? [word, ...pairsOf(lone + word)] : pairsOf(word)));
    lone = isKept && isLone ? word : "";
  }
  return terms;
}

/** Leaves the capitals that may mark a name. */
function withoutIdleCapitals(query: string): string {
  const isShouted = !/[\p{Ll}\p{Lo}]/u.test(query) && /\p{L}\s+\p{L}/u.test(query);
  return isShouted ? query.toLowerCase() : query.replace(GRAMMARS_CAPITAL, fold);
}

/** Each once, in the order of the question. */
export function termsOfQuery(query: string): string[] {
  const tokens = [...withoutIdleCapitals(tidy(query)).matchAll(TOKEN)];
  return [
    ...new Set(tokens.flatMap(([token, run]) => (run === undefined ? termsOfWord(token) : termsOfAskedRun(run)))),
  ];
}
