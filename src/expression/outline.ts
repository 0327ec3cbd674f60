import type { Json } from "../values/json.js";
import { fillText } from "./evaluate.js";
import { closeBudget, openBudget } from "./operations/budget.js";
import { type Insertion, type ParsedText, parseText } from "./parse.js";
import { explain } from "./refusal.js";
import type { ExpressionScope, Reference } from "./scope.js";

function mayRead(references: readonly Reference[], nodeId: string): boolean {
  return references.some(({ kind, name }) => (kind === "node" ? name === nodeId : name.startsWith("$input")));
}

function evaluate(insertion: Insertion, scope: ExpressionScope): unknown {
  openBudget();
  try {
    return insertion.evaluate(scope, []);
  } catch (error) {
    throw explain(error, insertion.source);
  } finally {
    closeBudget();
  }
}

/** A template whose beginning can be filled in while one of its values is still being written. */
export class Outline {
  private readonly parsed: ParsedText;

  /** Throws a `NodeError` if the text doesn't parse. */
  constructor(text: string) {
    this.parsed = parseText(text);
  }

  /**
   * The text before the place where `value`, a part of that node's output, is inserted as it is. Undefined if there
   * is no such place, or if anything before it reads that node.
   */
  textBefore(value: Json, nodeId: string, scope: ExpressionScope): string | undefined {
    const { insertions } = this.parsed;
    const index = insertions.findIndex(({ references }) => mayRead(references, nodeId));
    const insertion = insertions[index];
    if (!insertion?.isPlain || evaluate(insertion, scope) !== value) return undefined;
    return fillText({ ...this.parsed, insertions: insertions.slice(0, index) }, scope);
  }
}
