import {
  type ExecutionArgs,
  type ExecutionResult,
  execute,
  type GraphQLError,
  getOperationAST,
  type OperationTypeNode,
  subscribe,
} from "graphql";
import { StepgraphError } from "../errors/stepgraph-error.js";
import { quote } from "../graph/diagnostic.js";
import type { Caller } from "../graphql/context.js";
import { schema } from "../graphql/schema.js";
import type { Runtime } from "../runtime/runtime.js";
import { Documents } from "./documents.js";
import type { PresentError } from "./errors.js";
import type { Params } from "./params.js";

/** A valid operation, ready to run. */
export interface Operation extends ExecutionArgs {
  kind: OperationTypeNode;
}

/** A subscription's results. What it throws is a `GraphQLError` that a client may see. */
export type Results = AsyncIterableIterator<ExecutionResult>;

const OPTIONS = { maxCoercionErrors: 10 };

/** Runs operations in one way, whichever transport they came by. Nothing here throws or rejects. */
export class Operations {
  private readonly documents: Documents;

  constructor(
    private readonly runtime: Runtime,
    private readonly presentError: PresentError,
  ) {
    this.documents = new Documents(schema, runtime.limits);
  }

  prepare(
    { query, variables, operationName, traceparent }: Params,
    caller: Caller,
    signal?: AbortSignal,
  ): Operation | GraphQLError[] {
    try {
      const checked = this.documents.check(query);
      if (checked.errors) return checked.errors.map(this.presentError);
      const { document } = checked;
      const definition = getOperationAST(document, operationName);
      if (!definition) throw noSuchOperation(operationName);
      this.documents.admit(document, definition, variables);
      const kind = definition.operation;
      const contextValue = { runtime: this.runtime, caller, signal, traceparent };
      return { kind, schema, document, operationName, variableValues: variables, contextValue, options: OPTIONS };
    } catch (error) {
      return [this.presentError(error)];
    }
  }

  readonly execute = async (operation: ExecutionArgs): Promise<ExecutionResult> => {
    try {
      return this.present(await execute(operation));
    } catch (error) {
      return { errors: [this.presentError(error)] };
    }
  };

  readonly subscribe = async (operation: ExecutionArgs): Promise<ExecutionResult | Results> => {
    try {
      const source = await subscribe(operation);
      return Symbol.asyncIterator in source ? this.presentEach(source) : this.present(source);
    } catch (error) {
      return { errors: [this.presentError(error)] };
    }
  };

  private present(result: ExecutionResult): ExecutionResult {
    return result.errors ? { ...result, errors: result.errors.map(this.presentError) } : result;
  }

  /** Not a generator, whose `return` would wait for the next event. */
  private presentEach(source: AsyncGenerator<ExecutionResult, void>): Results {
    const results: Results = {
      next: () =>
        source.next().then(
          (step) => (step.done ? step : { value: this.present(step.value) }),
          (error) => Promise.reject(this.presentError(error)),
        ),
      return: () => source.return(),
      [Symbol.asyncIterator]: () => results,
    };
    return results;
  }
}

function noSuchOperation(name: string | undefined): StepgraphError {
  const message =
    name === undefined
      ? "The query holds several operations. Name one in `operationName`."
      : `The query holds no operation named ${quote(name)}.`;
  return new StepgraphError("BAD_USER_INPUT", message);
}
