import type { AnyNode, Options } from "acorn";
import { SECRET_RULE } from "./compile/chain.js";
import { compileExpression } from "./compile/compile.js";
import { type Evaluator, staticKey } from "./compile/context.js";
import { explain, Refusal, shorten, syntaxError } from "./refusal.js";
import type { Reference } from "./scope.js";
import { ShallowParser } from "./shallow-parser.js";

/** One `{{ … }}`, with the text that follows it up to the next. */
export interface Insertion {
  /** As it was written, for messages. */
  source: string;
  evaluate: Evaluator;
  isSecret: boolean;
  /** It only picks a value: names and their keys, joined by `??` or `||`. */
  isPlain: boolean;
  references: Reference[];
  after: string;
}

export interface ParsedText {
  /** The text before the first insertion. */
  head: string;
  insertions: Insertion[];
  references: Reference[];
}

/** These bound what is worse than linear in acorn, such as its check for a repeated parameter, or reading a BigInt. */
const MAX_TOKENS = 5000;
const MAX_LENGTH = 100_000;
const TOO_LONG = "it is longer than 5,000 tokens or 100,000 characters. Split it over several nodes.";
const WRITE_BRACES = 'To write the braces themselves, use {{ "{{" }}.';

export function parseText(text: string): ParsedText {
  const references: Reference[] = [];
  const insertions: Insertion[] = [];
  let open = text.indexOf("{{");
  const head = open < 0 ? text : text.slice(0, open);
  while (open >= 0) {
    const insertion = parseInsertion(text.slice(open));
    references.push(...insertion.references);
    const end = open + insertion.source.length;
    open = text.indexOf("{{", end);
    insertion.after = open < 0 ? text.slice(end) : text.slice(end, open);
    insertions.push(insertion);
  }
  return { head, insertions, references };
}

/** An expression without braces, as a condition may be. */
export function parseBare(text: string): ParsedText {
  const references: Reference[] = [];
  try {
    const { node, end } = readExpression(text);
    if (end < text.length) throw unexpected(text, end, "the end of the condition");
    const evaluate = compileExpression(node, text, references);
    return {
      head: "",
      insertions: [{ source: text, evaluate, isSecret: false, isPlain: false, references, after: "" }],
      references,
    };
  } catch (error) {
    throw explain(error, text);
  }
}

/** `text` begins with the opening braces, and runs to the end of the template. */
function parseInsertion(text: string): Insertion {
  const references: Reference[] = [];
  let source: string | undefined;
  try {
    const inner = text.slice(2);
    const { node, end } = readExpression(inner);
    if (!inner.startsWith("}}", end)) throw unexpected(inner, end, "}}");
    source = text.slice(0, end + 4);
    const secret = secretName(node);
    if (secret === undefined) {
      const evaluate = compileExpression(node, inner, references);
      return { source, evaluate, isSecret: false, isPlain: isPlain(node), references, after: "" };
    }
    references.push({ kind: "secret", name: secret });
    return { source, evaluate: (scope) => scope.secret(secret), isSecret: true, isPlain: false, references, after: "" };
  } catch (error) {
    const close = text.indexOf("}}");
    throw explain(error, source ?? (close < 0 ? text : text.slice(0, close + 2)));
  }
}

function isPlain(node: AnyNode): boolean {
  if (node.type === "ChainExpression") return isPlain(node.expression);
  if (node.type === "LogicalExpression") return node.operator !== "&&" && isPlain(node.left) && isPlain(node.right);
  if (node.type === "MemberExpression")
    return staticKey(node.property, node.computed) !== undefined && isPlain(node.object);
  return node.type === "Identifier" || node.type === "Literal";
}

function secretName(node: AnyNode): string | undefined {
  if (node.type !== "MemberExpression" || node.object.type !== "Identifier" || node.object.name !== "$secrets") {
    return undefined;
  }
  const name = staticKey(node.property, node.computed);
  if (name === undefined) throw syntaxError(SECRET_RULE);
  return name;
}

/** Reads the expression that `text` begins with. `end` is past it, and past any spaces and comments after it. */
function readExpression(text: string): { node: AnyNode; end: number } {
  let tokens = 0;
  let end = 0;
  const options: Options = {
    ecmaVersion: 2023,
    allowHashBang: false,
    // The node's own end leaves out the brackets around it.
    onToken: (token) => {
      if (++tokens > MAX_TOKENS) throw syntaxError(TOO_LONG);
      end = token.end;
    },
    onComment: (_isBlock, _comment, _start, commentEnd) => {
      end = commentEnd;
    },
  };
  try {
    const node = ShallowParser.parseExpressionAt(text.slice(0, MAX_LENGTH), 0, options);
    if (end >= MAX_LENGTH) throw syntaxError(TOO_LONG);
    return { node, end: text.length - text.slice(end).trimStart().length };
  } catch (error) {
    throw error instanceof Refusal ? error : describeFailure(error, text);
  }
}

function isAcornError(error: unknown): error is SyntaxError & { pos: number; raisedAt: number } {
  return error instanceof SyntaxError && "raisedAt" in error;
}

function describeFailure(error: unknown, text: string): Refusal {
  if (!isAcornError(error)) throw error;
  if (error.raisedAt >= MAX_LENGTH) return syntaxError(TOO_LONG);
  const problem = error.message.replace(/ \(\d+:\d+\)$/, "");
  if (problem === "Unexpected token") return unexpected(text, error.pos, "a value, an operator or a closing bracket");
  return syntaxError(
    `${shorten(problem, 120)}, at ${JSON.stringify(shorten(text.slice(error.pos), 20))}. ${WRITE_BRACES}`,
  );
}

function unexpected(text: string, position: number, expected: string): Refusal {
  const rest = text.slice(position);
  const found = rest === "" ? "the text ends" : `found ${JSON.stringify(shorten(rest, 20))}`;
  const word = /^([a-z]{2,12})[.[]/.exec(rest)?.[1];
  let advice = `Write one JavaScript expression. ${WRITE_BRACES}`;
  if (/^(?:and|or|not)\b/.test(rest)) advice = 'Write "and" as &&, "or" as ||, and "not" as !.';
  else if (word !== undefined) advice = `If "${word}" is a node's id, write $node["${word}"].`;
  return syntaxError(`expected ${expected}, but ${found}. ${advice}`);
}
