import {
  type FieldNode,
  type FragmentDefinitionNode,
  type GraphQLNamedType,
  type GraphQLObjectType,
  type GraphQLSchema,
  getNamedType,
  isAbstractType,
  isObjectType,
  Kind,
  type NamedTypeNode,
  type OperationDefinitionNode,
  SchemaMetaFieldDef,
  type SelectionNode,
  type SelectionSetNode,
  TypeMetaFieldDef,
  type ValueNode,
  valueFromASTUntyped,
} from "graphql";
import { DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE } from "../runtime/services/page.js";
import { type Field, listSizeOf, sizingArgumentOf } from "./list-sizes.js";

/** A root field or a page takes a trip to the database, where another field takes a property. */
const READ_COST = 100;

const INTROSPECTION_ROOTS = new Map<string, Field>([
  ["__schema", SchemaMetaFieldDef],
  ["__type", TypeMetaFieldDef],
]);

/** What a selection asks for, with each fragment counted wherever it is spread. */
export interface Measure {
  depth: number;
  aliases: number;
  cost: number;
  /** The further cost of each item, where the selection is on a page. The field above knows how many there are. */
  costPerItem: number;
}

const NOTHING: Measure = { depth: 0, aliases: 0, cost: 0, costPerItem: 0 };

/** Sums stay finite, since an empty page of an infinite cost would give NaN, which exceeds no limit. */
function combine(a: Measure, b: Measure, join: (a: number, b: number) => number): Measure {
  const joined = (key: keyof Measure): number => Math.min(join(a[key], b[key]), Number.MAX_SAFE_INTEGER);
  return {
    depth: Math.max(a.depth, b.depth),
    aliases: joined("aliases"),
    cost: joined("cost"),
    costPerItem: joined("costPerItem"),
  };
}

/** A valid operation with what it refers to. A resolver's `info` is one. */
export interface Measured {
  schema: GraphQLSchema;
  operation: OperationDefinitionNode;
  fragments: Record<string, FragmentDefinitionNode>;
  variableValues: Record<string, unknown>;
}

/** Measures the selections of one operation, each once for each type that it can apply to. */
export class Measurer {
  /** Whether a measure so far could be another with other variables. */
  hasReadVariables = false;
  private readonly known = new Map<SelectionSetNode, Map<GraphQLNamedType, Measure>>();
  private defaults?: Map<string, ValueNode | undefined>;

  constructor(private readonly subject: Measured) {}

  measure(set: SelectionSetNode | undefined, type: GraphQLNamedType | null | undefined): Measure {
    if (!set || !type) return NOTHING;
    const byType = this.known.get(set) ?? new Map<GraphQLNamedType, Measure>();
    const measure = byType.get(type) ?? this.measureAnew(set, type);
    this.known.set(set, byType.set(type, measure));
    return measure;
  }

  private measureAnew(set: SelectionSetNode, type: GraphQLNamedType): Measure {
    if (isAbstractType(type)) {
      const possible = this.subject.schema.getPossibleTypes(type);
      return possible.reduce((most, each) => combine(most, this.measure(set, each), Math.max), NOTHING);
    }
    if (!isObjectType(type)) return NOTHING;
    const parts = set.selections.map((selection) => this.measureSelection(selection, type));
    return parts.reduce((sum, part) => combine(sum, part, (a, b) => a + b), NOTHING);
  }

  private measureSelection(selection: SelectionNode, type: GraphQLObjectType): Measure {
    if (selection.kind === Kind.FIELD) return this.measureField(selection, type);
    const fragment = selection.kind === Kind.FRAGMENT_SPREAD ? this.subject.fragments[selection.name.value] : selection;
    return this.applies(fragment?.typeCondition, type) ? this.measure(fragment?.selectionSet, type) : NOTHING;
  }

  private applies(condition: NamedTypeNode | undefined, type: GraphQLObjectType): boolean {
    const { schema } = this.subject;
    const wanted = condition ? schema.getType(condition.name.value) : type;
    return wanted === type || (isAbstractType(wanted) && schema.isSubType(wanted, type));
  }

  private measureField(node: FieldNode, parent: GraphQLObjectType): Measure {
    const field = parent.getFields()[node.name.value] ?? INTROSPECTION_ROOTS.get(node.name.value);
    const inner = this.measure(node.selectionSet, field && getNamedType(field.type));
    const own = { depth: inner.depth + 1, aliases: inner.aliases + (node.alias ? 1 : 0), cost: 1, costPerItem: 0 };
    if (!field) return own;

    const { schema, operation } = this.subject;
    const argument = sizingArgumentOf(field);
    if (argument || parent === schema.getRootType(operation.operation)) own.cost = READ_COST;
    const asked = this.sizeOf(node.arguments?.find(({ name }) => name.value === argument)?.value);
    const each = inner.cost + asked * inner.costPerItem;
    const size = listSizeOf(parent, field) ?? 1;
    if (size === "page") return { ...own, costPerItem: each };
    return { ...own, cost: own.cost + (size === "argument" ? asked : size) * each };
  }

  /** A value of the wrong type or out of range is refused later, with its own message. */
  private sizeOf(node: ValueNode | undefined): number {
    if (node?.kind === Kind.LIST) return node.values.length;
    const value = node?.kind === Kind.VARIABLE ? this.variable(node.name.value) : node && valueFromASTUntyped(node);
    if (Array.isArray(value)) return value.length;
    return typeof value === "number" ? Math.max(0, Math.min(value, MAX_PAGE_SIZE)) : DEFAULT_PAGE_SIZE;
  }

  private variable(name: string): unknown {
    this.hasReadVariables = true;
    const { variableValues, operation } = this.subject;
    if (Object.hasOwn(variableValues, name)) return variableValues[name];
    this.defaults ??= new Map(
      operation.variableDefinitions?.map(({ variable, defaultValue }) => [variable.name.value, defaultValue]),
    );
    const fallback = this.defaults.get(name);
    return fallback?.kind === Kind.LIST ? fallback.values : fallback && valueFromASTUntyped(fallback);
  }
}
