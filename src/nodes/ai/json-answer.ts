import { isDeepStrictEqual } from "node:util";
import { NodeError } from "../../errors/node-error.js";
import type { ChatReply } from "../../graph/models.js";
import type { Json, JsonObject } from "../../values/json.js";
import { tryParseJson } from "../../values/parse-json.js";
import type { SchemaCheck } from "./json-schema.js";

type Span = [start: number, end: number];

/** Of the bracketed parts of an answer, only the longest are looked at. */
const MAX_CANDIDATES = 5;

/** Said in every request, since a server may ignore a schema, or only promise some JSON. */
export function askForJson(schema: JsonObject): string {
  return `Answer with JSON alone, which fits this JSON Schema:\n${JSON.stringify(schema)}`;
}

export function refuseAnswer(code: string, message: string, reply: ChatReply, problems?: string[]): NodeError {
  // The same request would meet the same limit or filter.
  const retryable = code !== "model.truncated" && code !== "model.content_filter";
  return new NodeError(code, message, {
    retryable,
    details: { text: reply.message.content, ...(problems && { problems }) },
  });
}

export function cutShort(reply: ChatReply): NodeError {
  return refuseAnswer("model.truncated", "The answer was cut off at the token limit. Raise config.maxTokens.", reply);
}

/** The JSON in an answer that passes the check. */
export function readJsonAnswer(reply: ChatReply, check: SchemaCheck): Json {
  if (reply.finishReason === "length") throw cutShort(reply);
  const fitting: Json[] = [];
  let firstProblems: string[] | undefined;
  for (const text of candidatesIn(reply.message.content)) {
    const value = tryParseJson(text);
    if (value === undefined) continue;
    // Checked while a large integer is still a number, and given with all its digits.
    const problems = check(JSON.parse(text));
    if (problems.length > 0) firstProblems ??= problems;
    else if (!isDeepStrictEqual(fitting[0], value)) fitting.push(value);
  }
  if (fitting.length === 1) return fitting[0] as Json;
  if (fitting.length > 1) throw refuseAnswer("model.no_json", "The answer holds several values that fit.", reply);
  if (!firstProblems) throw refuseAnswer("model.no_json", "The answer holds no JSON.", reply);
  const message = `The answer doesn't fit: ${firstProblems.join("; ")}.`;
  throw refuseAnswer("model.schema_mismatch", message, reply, firstProblems);
}

function candidatesIn(whole: string): string[] {
  if (tryParseJson(whole) !== undefined) return [whole];
  const answer = withoutThinking(whole).trim();
  const bare = answer.startsWith("```") ? answer.replace(/^```(json)?|```$/gi, "") : answer;
  if (tryParseJson(bare) !== undefined) return [bare];
  // What stands in a fence goes first: the sentence before it may hold a `[1]` or an example.
  const spans = withoutFragments(answer, bracketedSpans(answer));
  const isFenced = (start: number): boolean => /```\w*\s*$/.test(answer.slice(Math.max(0, start - 20), start));
  const fenced = spans.filter(([start]) => isFenced(start));
  return (fenced.length > 0 ? fenced : spans)
    .map(([start, end]) => answer.slice(start, end))
    .sort((one, other) => other.length - one.length)
    .slice(0, MAX_CANDIDATES);
}

/** Some chat templates put the opening tag into the prompt, so only the closing one is in the answer. */
function withoutThinking(text: string): string {
  const isOpened = text.trimStart().startsWith("<think>");
  // Inside a JSON string the tag can't end a line.
  const closing = (isOpened ? /<\/think>/ : /<\/think>\r?\n/).exec(text);
  if (closing) return text.slice(closing.index + closing[0].length);
  return isOpened ? "" : text;
}

/** The outermost objects and lists. Nothing inside a broken one is offered, since a part is not the answer. */
function bracketedSpans(text: string): Span[] {
  const spans: Span[] = [];
  const opening = /\{(?=\s*["'}\w])|\[(?=\s*(?:[-\d"[\]{]|true|false|null))/g;
  for (let found = opening.exec(text); found !== null; found = opening.exec(text)) {
    opening.lastIndex = endOfBrackets(text, found.index);
    spans.push([found.index, opening.lastIndex]);
  }
  return spans;
}

/** A bracket that closes after a span, and didn't open after it, shows that the span is a part of something broken. */
function withoutFragments(text: string, spans: Span[]): Span[] {
  const whole: Span[] = [];
  let unopened = 0;
  let index = text.length - 1;
  for (const [start, end] of spans.toReversed()) {
    for (; index >= end; index--) {
      if (text[index] === "}" || text[index] === "]") unopened++;
      else if ((text[index] === "{" || text[index] === "[") && unopened > 0) unopened--;
    }
    if (unopened === 0) whole.push([start, end]);
    index = start - 1;
  }
  return whole.reverse();
}

function endOfBrackets(text: string, start: number): number {
  let depth = 0;
  let isInString = false;
  for (let index = start; index < text.length; index++) {
    const character = text[index];
    if (character === '"') isInString = !isInString;
    else if (isInString) index += character === "\\" ? 1 : 0;
    // A fence ends a bracket that the sentence before it left open.
    else if (character === "`") return index;
    else if (character === "{" || character === "[") depth++;
    else if ((character === "}" || character === "]") && --depth === 0) return index + 1;
  }
  return text.length;
}
