import { NodeError } from "../errors/node-error.js";
import { SECRET_RULE } from "./compile/chain.js";
import { fillText, ValueTemplate } from "./evaluate.js";
import { toResult, toVerdict } from "./operations/result.js";
import { type Insertion, type ParsedText, parseBare, parseText } from "./parse.js";
import { explain, invalid, syntaxError } from "./refusal.js";
import type { Template } from "./scope.js";
import { urlFiller } from "./url.js";

export function isTemplate(text: string): boolean {
  return text.includes("{{");
}

/** Whether the text is exactly one `{{ … }}`, and so gives a value of any type. False where it doesn't parse. */
export function isWholeExpression(text: string): boolean {
  if (!text.startsWith("{{") || !text.endsWith("}}")) return false;
  try {
    return wholeExpression(parseText(text)) !== undefined;
  } catch (error) {
    if (error instanceof NodeError) return false;
    throw error;
  }
}

/** Like those below, throws a `NodeError` with the code `expression.syntax` or `expression.unknown_reference`. */
export function parseTemplate(text: string): Template {
  const parsed = parseText(text);
  const whole = wholeExpression(parsed);
  if (whole !== undefined) return new ValueTemplate(parsed.references, whole, toResult);
  return { references: parsed.references, evaluate: (scope) => fillText(parsed, scope) };
}

/** One expression, with or without braces, that evaluates to true or false. */
export function parseCondition(text: string): Template {
  const source = text.trim();
  if (source === "") {
    throw new NodeError("expression.syntax", "The condition is empty. Write an expression, such as start.total > 5.");
  }
  const parsed = isTemplate(source) ? parseText(source) : parseBare(source);
  const whole = wholeExpression(parsed);
  if (whole === undefined) {
    const reason =
      "text mixed with {{ … }} makes a string, which would always count as true. " +
      "Put the whole condition inside one pair of braces, as in {{ a.total > 5 }}, or leave them out.";
    throw explain(syntaxError(reason), source);
  }
  if (whole.isSecret) throw explain(syntaxError(SECRET_RULE), source);
  return new ValueTemplate(parsed.references, whole, toVerdict);
}

/** A template whose values can change neither the host nor the shape of the path and query that it spells out. */
export function parseUrlTemplate(text: string): Template {
  const parsed = parseText(text);
  const whole = wholeExpression(parsed);
  if (whole !== undefined) return new ValueTemplate(parsed.references, whole, toResult);
  return { references: parsed.references, evaluate: urlFiller(parsed) };
}

/** A template that names something. With a value left out, unrelated things would share one name. */
export function parseKeyTemplate(text: string): Template {
  const parsed = parseText(text);
  const whole = wholeExpression(parsed);
  if (whole !== undefined) return new ValueTemplate(parsed.references, whole, toResult);
  return { references: parsed.references, evaluate: (scope) => fillText(parsed, scope, refuseEmpty) };
}

function refuseEmpty(value: string): string {
  if (value === "") throw invalid("it is null or empty, and a key without it would be shared by all that lack it.");
  return value;
}

function wholeExpression({ head, insertions }: ParsedText): Insertion | undefined {
  const [first] = insertions;
  return head === "" && insertions.length === 1 && first?.after === "" ? first : undefined;
}
