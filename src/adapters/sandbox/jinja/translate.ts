// MiniJinja's binding has no hook for methods, operators or printing, so Python's spellings are rewritten in the
// source. Every line keeps its number, and what is malformed is left for MiniJinja to report.

/** A token, a bracketed group, or a value with the fields and calls that follow it. */
interface Term {
  text: string;
  /** The white space before it. */
  space: string;
  kind: "value" | "group" | "word" | "mark";
  /** Of a group: what stands between its commas. */
  parts?: string[];
}

const OPENING = /\{#.*?(?:#\}|$)|\{%[-+]?\s*raw\s*[-+]?%\}.*?(?:\{%[-+]?\s*endraw\s*[-+]?%\}|$)|(\{[{%])[-+]?/gs;
const TOKEN =
  /(\s*)("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\d[\d_]*(?:\.\d+)?(?:e[-+]?\d+)?|[\p{L}_][\p{L}\p{N}_]*|\S)/suy;
const TAG_END = { "{{": /\s*[-+]?\}\}/y, "{%": /\s*[-+]?%\}/y };
const KEYWORDS = new Set(["and", "or", "not", "in", "is", "if", "elif", "else", "for", "set", "with", "recursive"]);
const CLOSERS: Record<string, string> = { "(": ")", "[": "]", "{": "}" };
const DICT_VIEWS = new Set(["items", "keys", "values"]);
/** A name with its fields, which may be evaluated more than once. */
const PLAIN = /^[\p{L}_][^(\n]*$/u;

const spell = (terms: Term[]): string => terms.map(({ space, text }) => space + text).join("");

/** Strings and numbers are left alone: a filter would turn 2.0 into 2. */
const printed = (name: string): string =>
  `(${name} if ${name} is string or ${name} is number or ${name} is undefined else ${name}|string)`;

function methodCall(receiver: string, name: string, { text, parts = [] }: Term): string {
  if (name === "format") return `(${receiver}|py_format${text})`;
  if (name === "get" && parts.length === 2) return `(${receiver}[${parts[0]}]|default(${parts[1]}))`;
  if (DICT_VIEWS.has(name) && text === "()") return `(${receiver}|py_${name})`;
  return `${receiver}.${name}${text}`;
}

/** Joins each value to the fields, subscripts and calls after it. */
function joinChains(tokens: Term[]): Term[] {
  const terms: Term[] = [];
  for (let index = 0; index < tokens.length; index++) {
    const [token, name, call] = tokens.slice(index, index + 3) as [Term, Term?, Term?];
    const last = terms.at(-1);
    if (last?.kind === "value" && token.text === "." && name) {
      const isCall = call?.text.startsWith("(") === true;
      const receiver = last.text + token.space + name.space;
      last.text = isCall && call ? methodCall(receiver, name.text, call) : `${receiver}.${name.text}`;
      index += isCall ? 2 : 1;
    } else if (last?.kind === "value" && token.kind === "group" && token.text[0] !== "{") {
      last.text += token.space + token.text;
    } else {
      terms.push({ ...token, kind: token.kind === "group" ? "value" : token.kind });
    }
  }
  return terms;
}

function rewriteOperators(terms: Term[]): Term[] {
  const original = terms.map(({ text }) => text);
  for (const [index, term] of terms.entries()) {
    const [before, after] = [original[index - 1], original[index + 1]];
    if (before === "|") {
      // A filter can't tell an undefined name from none, nor give a whole number as a float.
      if (term.text === "string") term.text = "default('')|string";
      else if (/^float\b/.test(term.text)) term.text = `py_number${term.text.slice("float".length)}|float`;
      else if (/^round\b/.test(term.text)) term.text += "|float";
    } else if (term.text === "%" && /^["']/.test(before ?? "") && terms[index + 1]?.kind === "value") {
      let end = index + 1;
      while (terms[end + 1]?.text === "|" && terms[end + 2]) end += 2;
      const isTuple = end === index + 1 && after?.startsWith("(") && (terms[end]?.parts?.length ?? 0) > 1;
      term.text = isTuple ? "|format" : "|format(";
      if (!isTuple) (terms[end] as Term).text += ")";
    } else if ((before === "~" || after === "~") && term.kind === "value" && PLAIN.test(term.text)) {
      if (after !== "|" && before !== "is" && before !== "not") term.text = printed(term.text);
    }
  }
  return terms;
}

class Translator {
  private at = 0;

  constructor(private readonly source: string) {}

  translate(notesLines: boolean): string {
    let line = 1;
    let translated = "";
    let copied = 0;
    OPENING.lastIndex = 0;
    for (let match = OPENING.exec(this.source); match; match = OPENING.exec(this.source)) {
      if (match[1] === undefined) continue;
      this.at = OPENING.lastIndex;
      const tag = this.tag(match[0], TAG_END[match[1] as keyof typeof TAG_END]);
      if (tag === undefined) break;
      const text = this.source.slice(copied, match.index);
      if (notesLines) {
        line += text.split("\n").length - 1;
        translated += `${text}{{ ${line}|py_line }}${tag}`;
        line += this.source.slice(match.index, this.at).split("\n").length - 1;
      } else {
        translated += text + tag;
      }
      copied = OPENING.lastIndex = this.at;
    }
    return translated + this.source.slice(copied);
  }

  private tag(opening: string, end: RegExp): string | undefined {
    const tokens: Term[] = [];
    let closing = this.take(end)?.[0];
    for (; closing === undefined; closing = this.take(end)?.[0]) {
      const token = this.token();
      if (!token) return undefined;
      tokens.push(token);
    }
    const terms = rewriteOperators(joinChains(tokens));
    if (opening.startsWith("{{") && terms.length > 0) {
      const [left, right] = [opening.slice(2), closing.slice(0, -2)];
      return `{%${left} with py_value = (${spell(terms)}) %}{{ ${printed("py_value")} }}{% endwith ${right}%}`;
    }
    const looped = terms[0]?.text === "for" ? terms.findIndex(({ text }) => text === "in") + 1 : 0;
    const items = looped > 0 && terms[looped + 1]?.kind !== "mark" ? terms[looped] : undefined;
    if (items && PLAIN.test(items.text))
      items.text = `(${items.text}|py_keys if ${items.text} is mapping else ${items.text})`;
    return opening + spell(terms) + closing;
  }

  private token(): Term | undefined {
    const [, space = "", text] = this.take(TOKEN) ?? [];
    if (text === undefined) return undefined;
    if (Object.hasOwn(CLOSERS, text)) return this.group(space, text);
    return {
      space,
      text,
      kind: KEYWORDS.has(text) ? "word" : /^(["'].|[\p{L}\p{N}_])/su.test(text) ? "value" : "mark",
    };
  }

  private group(space: string, opener: string): Term | undefined {
    const parts: string[] = [];
    let tokens: Term[] = [];
    for (let token = this.token(); token; token = this.token()) {
      if (token.text !== "," && token.text !== CLOSERS[opener]) {
        tokens.push(token);
        continue;
      }
      parts.push(spell(rewriteOperators(joinChains(tokens))) + token.space);
      tokens = [];
      if (token.text !== ",") return { space, text: opener + parts.join(",") + token.text, kind: "group", parts };
    }
    return undefined;
  }

  private take(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.at;
    const match = pattern.exec(this.source);
    if (match) this.at = pattern.lastIndex;
    return match;
  }
}

/** Rewrites a template written for Python's Jinja so that MiniJinja renders the same text. */
export function translate(source: string, notesLines = false): string {
  return new Translator(source).translate(notesLines);
}
