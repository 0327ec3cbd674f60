import type { Json } from "../values/json.js";
import { fillText } from "./evaluate.js";
import { closeBudget, openBudget } from "./operations/budget.js";
import { type Insertion, type ParsedText, parseText } from "./parse.js";
import { explain } from "./refusal.js";
import type { ExpressionScope, Reference } from "./scope.js";

function mayRead({ kind, name }: Reference, nodeId: string): boolean {
  return kind === "node" ? name === nodeId : name.startsWith("$input");
}

/** Whether it leads to nothing of that node's output but its `text`. Among several inputs, each has a key of its own. */
function readsOnlyText(reference: Reference, nodeId: string): boolean {
  if (reference.kind === "secret" || !mayRead(reference, nodeId)) return true;
  const { name, path } = reference;
  const hasKey = name === "$inputs" || (name === "$input" && path[0] === nodeId);
  const [field = "text", ...deeper] = hasKey ? path.slice(1) : path;
  return field === "text" && deeper.length === 0;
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
   * The text before the place where `value`, that node's `text`, is inserted as it is. Undefined if there
   * is no such place, or if anything else of that node is read up to there.
   */
  textBefore(value: Json, nodeId: string, scope: ExpressionScope): string | undefined {
    const { insertions } = this.parsed;
    const index = insertions.findIndex(({ references }) => references.some((each) => mayRead(each, nodeId)));
    const insertion = insertions[index];
    if (!insertion?.isPlain || !insertion.references.every((each) => readsOnlyText(each, nodeId))) return undefined;
    if (evaluate(insertion, scope) !== value) return undefined;
    return fillText({ ...this.parsed, insertions: insertions.slice(0, index) }, scope);
  }
}
