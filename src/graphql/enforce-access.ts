import {
  defaultFieldResolver,
  type FieldNode,
  type GraphQLFieldResolver,
  type GraphQLNamedType,
  type GraphQLResolveInfo,
  type GraphQLSchema,
  getNamedType,
  isObjectType,
  Kind,
  type SelectionSetNode,
} from "graphql";
import { StepgraphError } from "../errors/stepgraph-error.js";
import { requireScope, SCOPES, type Scope } from "../runtime/access/caller.js";
import type { Context } from "./context.js";

/** One of these scopes is enough. */
export type AnyOf = readonly Scope[];

/** For whoever has reached the object. */
export const OPEN: AnyOf = SCOPES;

/** For a field whose arguments decide. `check` comes after `anyOf`, and throws. */
export interface Rule<Args = never> {
  anyOf: AnyOf;
  check?(args: Args, context: Context): void | Promise<void>;
}

/** By type and field. */
export type Rules = Record<string, Record<string, AnyOf | Rule>>;

type Resolver = GraphQLFieldResolver<unknown, Context>;

export function ruleOf(rules: Rules, type: string, field: string): Rule | undefined {
  const fields = rules[type];
  const rule = fields?.[Object.hasOwn(fields, field) ? field : "*"];
  return rule === undefined || "anyOf" in rule ? rule : { anyOf: rule };
}

function guarded(resolve: Resolver, { anyOf, check }: Rule, subject: string): Resolver {
  return (source, args, context, info) => {
    requireScope(context.caller, anyOf, subject);
    const checking = check?.(args as never, context);
    return checking ? checking.then(() => resolve(source, args, context, info)) : resolve(source, args, context, info);
  };
}

function refusing(subject: string): Resolver {
  return () => {
    throw new StepgraphError("FORBIDDEN", `${subject} has no access rule, so nobody may use it.`);
  };
}

/** What the fields below `node` need, by name. Those under a directive may be skipped, and are left to their resolvers. */
function needsBelow(rules: Rules, node: FieldNode, info: GraphQLResolveInfo): Map<string, AnyOf> {
  const needs = new Map<string, AnyOf>();
  const seen = new Set<SelectionSetNode>();

  function visit(set: SelectionSetNode | undefined, type: GraphQLNamedType | undefined): void {
    if (set === undefined || !isObjectType(type) || seen.has(set)) return;
    seen.add(set);
    for (const selection of set.selections) {
      if (selection.directives?.length) continue;
      if (selection.kind !== Kind.FIELD) {
        const fragment = selection.kind === Kind.FRAGMENT_SPREAD ? info.fragments[selection.name.value] : selection;
        visit(fragment?.selectionSet, type);
        continue;
      }
      const field = type.getFields()[selection.name.value];
      const rule = field && ruleOf(rules, type.name, field.name);
      if (rule && rule.anyOf !== OPEN) needs.set(`\`${type.name}.${selection.name.value}\``, rule.anyOf);
      visit(selection.selectionSet, getNamedType(field?.type));
    }
  }

  visit(node.selectionSet, getNamedType(info.returnType));
  return needs;
}

/** Refuses a mutation for what it selects before it takes effect, or its caller would lose the result to the error. */
function lookingAhead(resolve: Resolver, rules: Rules): Resolver {
  const known = new WeakMap<FieldNode, Map<string, AnyOf>>();
  return (source, args, context, info) => {
    for (const node of info.fieldNodes) {
      let needs = known.get(node);
      if (needs === undefined) {
        needs = needsBelow(rules, node, info);
        known.set(node, needs);
      }
      for (const [subject, anyOf] of needs) requireScope(context.caller, anyOf, subject);
    }
    return resolve(source, args, context, info);
  };
}

export function enforce(rules: Rules, schema: GraphQLSchema): void {
  const [mutation, subscription] = [schema.getMutationType(), schema.getSubscriptionType()];
  const roots = [schema.getQueryType(), mutation, subscription];
  for (const type of Object.values(schema.getTypeMap()).filter(isObjectType)) {
    const step = type === subscription ? "subscribe" : "resolve";
    for (const field of Object.values(type.getFields())) {
      const rule = ruleOf(rules, type.name, field.name);
      const isRoot = roots.includes(type);
      const subject = isRoot ? `\`${field.name}\`` : `\`${type.name}.${field.name}\``;
      if (rule === undefined) {
        if (isRoot) field[step] = refusing(subject);
      } else if (rule.anyOf !== OPEN) {
        const resolve = field[step] ?? defaultFieldResolver;
        field[step] = guarded(type === mutation ? lookingAhead(resolve, rules) : resolve, rule, subject);
      }
    }
  }
}
