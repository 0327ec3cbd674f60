import { readKey } from "../operations/access.js";
import { charge, chargeNewText, chargePeek, chargeText, joinTexts } from "../operations/budget.js";
import { readText, toComparable, toPosition, toText } from "../operations/convert.js";
import { Missing, type Value } from "../operations/value.js";
import { native } from "../refusal.js";
import { type Method, type Methods, optional } from "./builtin.js";
import { chargeUnicode, collator } from "./locale.js";
import { findLastText, findText } from "./search.js";

const PAST_THE_END = new Missing(() => "the position is outside the text. Give a default with ??.");

export const STRING_METHODS: Methods<string> = {
  at: peeking((text, [index]) => itemAt(text, toComparable(index))),
  charAt: peeking((text, [index]) => text.charAt(toPosition(index) ?? 0)),
  charCodeAt: peeking((text, [index]) => text.charCodeAt(toPosition(index) ?? 0)),
  codePointAt: peeking((text, [index]) => text.codePointAt(toPosition(index) ?? 0) ?? PAST_THE_END),
  slice: peeking((text, [start, end]) => text.slice(toPosition(start), toPosition(end))),
  substring: peeking((text, [start, end]) => text.substring(toPosition(start) ?? 0, toPosition(end))),
  substr: peeking((text, [start, length]) => text.substr(toPosition(start) ?? 0, toPosition(length))),
  startsWith: peeking((text, [start, from]) => text.startsWith(readText(start), toPosition(from))),
  endsWith: peeking((text, [end, length]) => text.endsWith(readText(end), toPosition(length))),
  includes: peeking((text, [wanted, from]) => findText(text, readText(wanted), toPosition(from) ?? 0) >= 0),
  indexOf: peeking((text, [wanted, from]) => findText(text, readText(wanted), toPosition(from) ?? 0)),
  lastIndexOf: peeking((text, [wanted, from]) => findLastText(text, readText(wanted), toPosition(from) ?? text.length)),
  trim: trimming((text) => text.trim()),
  trimStart: trimming((text) => text.trimStart()),
  trimEnd: trimming((text) => text.trimEnd()),
  toLowerCase: recasing((text) => text.toLowerCase()),
  toUpperCase: recasing((text) => text.toUpperCase()),
  padStart: padding((text, length, filler) => text.padStart(length, filler)),
  padEnd: padding((text, length, filler) => text.padEnd(length, filler)),
  concat: (text, args) => args.reduce<string>((joined, next) => joinTexts(joined, toText(next)), text),
  repeat: (text, [times]) => {
    const count = Math.trunc(toComparable(times));
    chargeNewText(count > 0 && text !== "" ? text.length * count : 0);
    return native(() => text.repeat(count));
  },
  normalize: (text, [name]) => {
    const form = optional(name, readText) ?? "NFC";
    // A compatibility form can make eighteen characters of one.
    chargeUnicode(text, form.includes("K") ? 12 : 3);
    return native(() => text.normalize(form));
  },
  localeCompare: (text, [value, locale, options]) => {
    const other = toText(value);
    chargeUnicode(text, text.length > 64 ? 3 : 0);
    chargeUnicode(other, other.length > 64 ? 3 : 0);
    return collator(locale, options).compare(text, other);
  },
  toString: (text: string) => text,
};

/** `at()` of a text or a list. */
export function itemAt(sequence: string | Value[], position: number): Value {
  const index = Math.trunc(position);
  const holder = typeof sequence === "string" ? "the text" : "the list";
  return readKey(sequence, index < 0 && -index <= sequence.length ? sequence.length + index : index, holder);
}

function peeking(method: Method<string>): Method<string> {
  return (text, args, callback) => {
    chargePeek(text);
    return method(text, args, callback);
  };
}

function trimming(trim: (text: string) => string): Method<string> {
  return peeking((text) => {
    const trimmed = trim(text);
    charge(text.length - trimmed.length);
    return trimmed;
  });
}

function recasing(recase: (text: string) => string): Method<string> {
  return (text) => {
    chargeText(text.length);
    if (/[^\0-\x7f]/.test(text)) charge(10 + text.length * 2);
    return recase(text);
  };
}

function padding(pad: (text: string, length: number, filler: string | undefined) => string): Method<string> {
  return (text, [target, filler]) => {
    const length = toComparable(target);
    chargeNewText(Math.max(length, text.length));
    return pad(text, length, optional(filler, readText));
  };
}
