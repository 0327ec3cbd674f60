import {
  type ASTVisitor,
  type DocumentNode,
  GraphQLError,
  type GraphQLSchema,
  type OperationDefinitionNode,
  parse,
  specifiedRules,
  type ValidationContext,
  validate,
} from "graphql";
import { LRUCache } from "lru-cache";
import { StepgraphError } from "../errors/stepgraph-error.js";
import type { JsonObject } from "../values/json.js";
import { describeLimit, type Limits } from "../values/limits.js";
import { meterLists } from "./list-meter.js";
import { Measurer } from "./measure.js";
import { excessOfText, fragmentsOf, selectionsExceed } from "./nesting.js";

/** In characters. A parsed operation takes up to some hundred times the memory of its text. */
export const MAX_OPERATION_LENGTH = 1_000_000;
export const MAX_SELECTION_DEPTH = 100;
/** Validation holds up every other request, for some microseconds a token. */
const MAX_TOKENS = 50_000;

const CACHE_SIZE = 256 * 1024;
const MAX_ERRORS = 20;
/** graphql bounds the work of its quadratic rules, and says no more than this when they have used it up. */
const OUT_OF_BUDGET = new Set(["Validation aborted.", "Maximum fragment reuse exceeded"]);

/** A valid document, or what is wrong with it. */
export type Checked = { document: DocumentNode; errors?: undefined } | { errors: readonly GraphQLError[] };

function figure(count: number): string {
  return count.toLocaleString("en-US");
}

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
  /** The operations that are within the limits whatever their variables. */
  private readonly admitted = new WeakSet<OperationDefinitionNode>();

  constructor(
    private readonly schema: GraphQLSchema,
    private readonly limits: Limits,
  ) {
    meterLists(schema);
  }

  /** Throws for a syntax error, and past a limit. */
  check(text: string): Checked {
    if (text.length > MAX_OPERATION_LENGTH) {
      const limit = figure(MAX_OPERATION_LENGTH);
      throw tooLarge(`is longer than the limit of ${limit} characters. Pass large values as variables`);
    }
    const cached = this.cache.get(text);
    if (cached) return cached;

    const document = this.parse(text);
    const errors = validate(this.schema, document, RULES, { maxErrors: MAX_ERRORS });
    if (errors[0] && OUT_OF_BUDGET.has(errors[0].message)) {
      throw tooLarge("repeats fields or fragments past the limit of what can be validated. Ask for each once");
    }
    if (errors.length > 0) return { errors };
    const checked = { document };
    this.cache.set(text, checked);
    return checked;
  }

  /** Throws if an operation of a valid document is too deep, has too many aliases or costs too much. */
  admit(document: DocumentNode, operation: OperationDefinitionNode, variableValues: JsonObject = {}): void {
    if (this.admitted.has(operation)) return;
    const { schema, limits } = this;
    const measurer = new Measurer({ schema, operation, fragments: fragmentsOf(document), variableValues });
    const { depth, aliases, cost } = measurer.measure(operation.selectionSet, schema.getRootType(operation.operation));
    if (depth > limits.maxOperationDepth) {
      throw tooLarge(`nests fields ${depth} deep, past ${describeLimit(limits, "maxOperationDepth")}`);
    }
    if (aliases > limits.maxOperationAliases) {
      throw tooLarge(`has ${figure(aliases)} aliases, past ${describeLimit(limits, "maxOperationAliases")}`);
    }
    if (cost > limits.maxOperationCost) {
      const advice = "Ask for smaller pages with `first`, or for fewer lists within lists";
      throw tooLarge(`costs ${figure(cost)}, past ${describeLimit(limits, "maxOperationCost")}. ${advice}`);
    }
    if (!measurer.hasReadVariables) this.admitted.add(operation);
  }

  private parse(text: string): DocumentNode {
    // The exact depth of a value is the runtime's to check. Here it may lie within selections.
    const excess = excessOfText(text, { depth: this.limits.maxDepth + MAX_SELECTION_DEPTH, tokens: MAX_TOKENS });
    if (excess === "depth") throw tooLarge(`nests deeper than ${describeLimit(this.limits, "maxDepth")}`);
    if (excess === "tokens") {
      throw tooLarge(`has more than the limit of ${figure(MAX_TOKENS)} tokens. Pass large values as variables`);
    }
    const document = parse(text);
    if (selectionsExceed(document, MAX_SELECTION_DEPTH)) {
      throw tooLarge(`nests fields and fragments deeper than the limit of ${MAX_SELECTION_DEPTH}`);
    }
    return document;
  }
}
