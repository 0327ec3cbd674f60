import {
  defaultFieldResolver,
  type GraphQLFieldResolver,
  type GraphQLResolveInfo,
  type GraphQLSchema,
  getNamedType,
  isIntrospectionType,
  isObjectType,
} from "graphql";
import { StepgraphError } from "../errors/stepgraph-error.js";
import type { Context } from "../graphql/context.js";
import { describeLimit, type Limits } from "../values/limits.js";
import { listSizeOf } from "./list-sizes.js";
import { Measurer } from "./measure.js";

// A graph may have 3 nodes or 20,000, and an operation's text does not tell. So a list that turns out longer than was
// assumed pays for the rest when it is read, before any field of its items is.

type Resolver = GraphQLFieldResolver<unknown, Context>;

/** By the coerced variables, which graphql makes anew for each operation and each event of a subscription. */
const accounts = new WeakMap<object, { measurer: Measurer; spent: number }>();
/** Several servers in one process share the schema. */
const metered = new WeakSet<Resolver>();

function charge(items: number, info: GraphQLResolveInfo, limits: Limits): void {
  const account = accounts.get(info.variableValues) ?? { measurer: new Measurer(info), spent: 0 };
  accounts.set(info.variableValues, account);
  const type = getNamedType(info.returnType);
  for (const { selectionSet } of info.fieldNodes) {
    account.spent += items * account.measurer.measure(selectionSet, type).cost;
  }
  if (account.spent <= limits.maxOperationCost) return;
  throw new StepgraphError(
    "LIMIT_EXCEEDED",
    `The operation's lists are so long that it costs more than ${describeLimit(limits, "maxOperationCost")}. ` +
      "Ask for fewer of them, or for fewer of their fields.",
  );
}

function withMeter(resolve: Resolver, assumed: number): Resolver {
  return (source, args, context, info) => {
    const pass = (list: unknown): unknown => {
      if (Array.isArray(list) && list.length > assumed) charge(list.length - assumed, info, context.runtime.limits);
      return list;
    };
    const result = resolve(source, args, context, info);
    return result instanceof Promise ? result.then(pass) : pass(result);
  };
}

/** Makes each list without pages count its real length against the limit on cost. */
export function meterLists(schema: GraphQLSchema): void {
  for (const type of Object.values(schema.getTypeMap())) {
    if (!isObjectType(type) || isIntrospectionType(type)) continue;
    for (const field of Object.values(type.getFields())) {
      const assumed = listSizeOf(type, field);
      const resolve = field.resolve ?? defaultFieldResolver;
      if (typeof assumed !== "number" || metered.has(resolve)) continue;
      field.resolve = withMeter(resolve, assumed);
      metered.add(field.resolve);
    }
  }
}
