import {
  type ASTVisitor,
  type DocumentNode,
  GraphQLError,
  type GraphQLSchema,
  parse,
  specifiedRules,
  type ValidationContext,
  validate,
} from "graphql";
import { LRUCache } from "lru-cache";
import { StepgraphError } from "../errors/stepgraph-error.js";
import { describeLimit, type Limits } from "../values/limits.js";
import { bracketsExceed, selectionsExceed } from "./nesting.js";

/** In characters. A parsed operation takes up to some hundred times the memory of its text. */
export const MAX_OPERATION_LENGTH = 1_000_000;
export const MAX_SELECTION_DEPTH = 100;

const CACHE_SIZE = 256 * 1024;
const MAX_ERRORS = 20;

/** A valid document, or what is wrong with it. */
export type Checked = { document: DocumentNode; errors?: undefined } | { errors: readonly GraphQLError[] };

function tooLarge(problem: string): StepgraphError {
  return new StepgraphError("LIMIT_EXCEEDED", `The operation ${problem}.`);
}

/** The specification forbids this. graphql lets it pass, and then fails for want of a field. */
function unconditionalSubscriptionRule(context: ValidationContext): ASTVisitor {
  return {
    Directive(node): void {
      const isAtRoot = context.getParentType() === context.getSchema().getSubscriptionType();
      if (!isAtRoot || (node.name.value !== "skip" && node.name.value !== "include")) return;
      context.reportError(new GraphQLError("A subscription's field takes no @skip or @include.", { nodes: node }));
    },
  };
}

const RULES = [...specifiedRules, unconditionalSubscriptionRule];

/** Parses and validates operations, and remembers the valid ones by their text. */
export class Documents {
  private readonly cache = new LRUCache<string, Checked>({
    maxSize: CACHE_SIZE,
    maxEntrySize: CACHE_SIZE / 8,
    sizeCalculation: (_, text) => text.length,
  });

  constructor(
    private readonly schema: GraphQLSchema,
    private readonly limits: Limits,
  ) {}

  /** Throws for a syntax error, and past a limit. */
  check(text: string): Checked {
    if (text.length > MAX_OPERATION_LENGTH) {
      const limit = MAX_OPERATION_LENGTH.toLocaleString("en-US");
      throw tooLarge(`is longer than the limit of ${limit} characters. Pass large values as variables`);
    }
    const cached = this.cache.get(text);
    if (cached) return cached;

    const document = this.parse(text);
    const errors = validate(this.schema, document, RULES, { maxErrors: MAX_ERRORS });
    if (errors.length > 0) return { errors };
    const checked = { document };
    this.cache.set(text, checked);
    return checked;
  }

  private parse(text: string): DocumentNode {
    // The exact depth of a value is the runtime's to check. Here it may lie within selections.
    if (bracketsExceed(text, this.limits.maxDepth + MAX_SELECTION_DEPTH)) {
      throw tooLarge(`nests deeper than ${describeLimit(this.limits, "maxDepth")}`);
    }
    const document = parse(text);
    if (selectionsExceed(document, MAX_SELECTION_DEPTH)) {
      throw tooLarge(`nests fields and fragments deeper than the limit of ${MAX_SELECTION_DEPTH}`);
    }
    return document;
  }
}
