import type { Json } from "../values/json.js";
import { closeBudget, joinTexts, openBudget } from "./operations/budget.js";
import { toInsertedText } from "./operations/result.js";
import type { Value } from "./operations/value.js";
import type { Insertion, ParsedText } from "./parse.js";
import { explain } from "./refusal.js";
import type { ExpressionScope, Reference, Template } from "./scope.js";

/** An expression with arrow functions brings slots of its own, so these stay empty. */
const NO_SLOTS: Value[] = [];

/** One expression, whose value `finish` makes the result. */
export class ValueTemplate implements Template {
  readonly references: readonly Reference[];
  private readonly insertion: Insertion;
  private readonly finish: (value: Value) => Json;

  constructor(references: readonly Reference[], insertion: Insertion, finish: (value: Value) => Json) {
    this.references = references;
    this.insertion = insertion;
    this.finish = finish;
  }

  evaluate(scope: ExpressionScope): Json {
    openBudget();
    try {
      return this.finish(this.insertion.evaluate(scope, NO_SLOTS));
    } catch (error) {
      throw explain(error, this.insertion.source);
    } finally {
      closeBudget();
    }
  }
}

/** Gives what to put in for the value at `index`, which follows the text `before`. It may refuse the value. */
export type Escape = (value: string, index: number, before: string) => string;

/** Puts values into a text. They share one budget. */
export function fillText({ head, insertions }: ParsedText, scope: ExpressionScope, escapeValue?: Escape): string {
  let text = head;
  let index = 0;
  openBudget();
  try {
    for (; index < insertions.length; index++) {
      const { evaluate, after } = insertions[index] as Insertion;
      const value = toInsertedText(evaluate(scope, NO_SLOTS));
      text = joinTexts(joinTexts(text, escapeValue ? escapeValue(value, index, text) : value), after);
    }
    return text;
  } catch (error) {
    throw explain(error, (insertions[index] as Insertion).source);
  } finally {
    closeBudget();
  }
}
