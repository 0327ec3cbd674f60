import { type Stretch, sectionsOf } from "./sections.js";
import { segmentWords } from "./segmenter.js";

export interface Sizes {
  /** In characters, like the overlap. */
  passageSize: number;
  passageOverlap: number;
}

const PARAGRAPH_END = /\n[ \t]*\n/g;
const SENTENCE_END = /[.!?…]["')\]»”]{0,3}\s+(?![\s\p{Ll}])|[。！？；][”’』」）]{0,3}/gu;
const LINE_END = /\n/g;
const CLAUSE_END = /[，、：]/g;
const SPACE = /[^\S\u00a0\u202f]/g;

/** From the best place for a cut to the worst. A PDF breaks its lines within sentences. */
const BREAKS = [PARAGRAPH_END, SENTENCE_END, LINE_END, CLAUSE_END, SPACE];

/** What the patterns and the segmenter see beyond a stretch, to tell where a sentence or a word ends. */
const CONTEXT = 40;

/** PostgreSQL takes neither NUL nor half a surrogate pair. */
export function cleanText(text: string): string {
  const whole = text.toWellFormed().replace(/^\uFEFF/, "");
  // With millions of matches, `replaceAll` takes several times as long.
  return whole.split("\r\n").join("\n").split("\r").join("\n").split("\0").join(" ");
}

/** The places from `from` to `to` that follow a match. */
function breaksIn(text: string, pattern: RegExp, from: number, to: number): number[] {
  const offset = Math.max(from - CONTEXT, 0);
  return [...text.slice(offset, to + CONTEXT).matchAll(pattern)]
    .map((match) => offset + match.index + match[0].length)
    .filter((place) => place >= from && place <= to);
}

function lastWordStart(text: string, from: number, to: number): number {
  const offset = Math.max(to - 4 * CONTEXT, 0);
  const place = offset + (segmentWords(text.slice(offset, to + CONTEXT)).containing(to - offset)?.index ?? 0);
  if (place > offset && place >= from) return place;
  const partsPair = (text.codePointAt(to - 1) as number) > 0xffff;
  return partsPair ? to - 1 : to;
}

function bestCut(text: string, from: number, to: number): number {
  for (const pattern of BREAKS) {
    const place = breaksIn(text, pattern, from, to).at(-1);
    if (place !== undefined) return place;
  }
  return lastWordStart(text, from, to);
}

/** Whole sentences or lines are repeated. Only a cut within a sentence repeats a part of one. */
function nextStart(text: string, from: number, cut: number): number {
  const first = (pattern: RegExp): number | undefined => breaksIn(text, pattern, from, cut)[0];
  return first(SENTENCE_END) ?? first(LINE_END) ?? first(CLAUSE_END) ?? first(SPACE) ?? cut;
}

function skipSpace(text: string, from: number): number {
  const visible = /\S/g;
  visible.lastIndex = from;
  return visible.exec(text)?.index ?? text.length;
}

/** The passages of a clean text, in order. None spans two sections. */
export function* split(text: string, { passageSize, passageOverlap }: Sizes): Generator<Stretch> {
  for (const section of sectionsOf(text)) {
    const last = section.start + text.slice(section.start, section.end).trimEnd().length;
    let covered = 0;
    for (let start = skipSpace(text, section.start); start < last; ) {
      const limit = start + passageSize;
      const least = Math.max(start + Math.ceil(passageSize / 3), skipSpace(text, covered) + 1);
      const cut = limit >= last ? last : bestCut(text, Math.min(least, limit), limit);
      const end = start + text.slice(start, cut).trimEnd().length;
      if (end > covered) yield { start, end, heading: section.heading };
      if (cut === last) break;
      covered = Math.max(end, covered, skipSpace(text, cut) - 1);
      start = skipSpace(
        text,
        nextStart(text, Math.max(cut - passageOverlap, start + Math.ceil((cut - start) / 3)), cut),
      );
    }
  }
}
