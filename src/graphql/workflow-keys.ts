import {
  defaultFieldResolver,
  type GraphQLFieldResolver,
  type GraphQLSchema,
  getNullableType,
  isInputObjectType,
} from "graphql";
import type { Context } from "./context.js";

type Resolver = GraphQLFieldResolver<unknown, Context>;
type Arguments = Record<string, unknown>;

/** Their `id` is a workflow's. Elsewhere it is called `workflowId`. */
const TAKES_ID = /^(workflow|\w+Workflow|replaceWebhookUrl|setWorkflowKey)$/;

/** The starter looks keys up itself, without a read. */
const LOOKS_UP_ITSELF = "startExecution";

function withId(resolve: Resolver, name: string, isInInput: boolean): Resolver {
  return async (source, args: Arguments, context, info) => {
    const holder = (isInInput ? args.input : args) as Arguments | null | undefined;
    const given = holder?.[name];
    if (typeof given !== "string") return resolve(source, args, context, info);
    const named = { ...holder, [name]: await context.runtime.workflows.idOf(context.caller.tenant, given) };
    return resolve(source, isInInput ? { ...args, input: named } : named, context, info);
  };
}

/** Lets every root field that takes a workflow's id take its key too. Resolvers get the id. Changes the schema in place. */
export function acceptWorkflowKeys(schema: GraphQLSchema): GraphQLSchema {
  const subscription = schema.getSubscriptionType();
  for (const root of [schema.getQueryType(), schema.getMutationType(), subscription]) {
    const step = root === subscription ? "subscribe" : "resolve";
    for (const field of Object.values(root?.getFields() ?? {})) {
      const name = TAKES_ID.test(field.name) ? "id" : "workflowId";
      const input = getNullableType(field.args.find((each) => each.name === "input")?.type);
      const isInInput = isInputObjectType(input) && name in input.getFields();
      const takesOne = isInInput || field.args.some((each) => each.name === name);
      if (takesOne && field.name !== LOOKS_UP_ITSELF)
        field[step] = withId(field[step] ?? defaultFieldResolver, name, isInInput);
    }
  }
  return schema;
}
