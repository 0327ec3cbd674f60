import { weigh } from "../../adapters/search/weights.js";
import { pacer } from "../../adapters/text/pace.js";
import type { Stretch } from "../../adapters/text/sections.js";
import { type Sizes, split } from "../../adapters/text/split.js";
import { KNOWLEDGE_LIMITS } from "../../graph/knowledge.js";
import { tooMany } from "./refusals.js";

export const DEFAULT_SIZES: Sizes = { passageSize: 1000, passageOverlap: 150 };

export interface CutPassage {
  start: number;
  heading: string;
  text: string;
}

export function checkLength(text: string): void {
  const { documentLength } = KNOWLEDGE_LIMITS;
  if (text.length > documentLength) throw tooMany("A document's text", documentLength, "characters");
}

export async function outlineOf(text: string, sizes: Sizes): Promise<Stretch[]> {
  checkLength(text);
  const { passagesPerDocument } = KNOWLEDGE_LIMITS;
  const pace = pacer();
  const outline: Stretch[] = [];
  for (const stretch of split(text, sizes)) {
    if (outline.push(stretch) > passagesPerDocument) throw tooMany("A document", passagesPerDocument, "passages");
    await pace();
  }
  return outline;
}

export function cutOut(text: string, { start, end, heading }: Stretch): CutPassage {
  return { start, heading, text: text.slice(start, end) };
}

/** What is indexed and embedded: far down in a section, a passage may never name its subject. */
export function withHeading({ heading, text }: CutPassage): string {
  return heading === "" ? text : `${heading}\n${text}`;
}

export async function weighAll<Given extends CutPassage>(
  passages: Given[],
  { passageSize }: Sizes,
): Promise<(Given & { weights: Buffer })[]> {
  const pace = pacer();
  const weighed: (Given & { weights: Buffer })[] = [];
  for (const passage of passages) {
    weighed.push({ ...passage, weights: weigh(withHeading(passage), passageSize) });
    await pace();
  }
  return weighed;
}
