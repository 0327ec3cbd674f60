import {
  type GraphQLField,
  type GraphQLObjectType,
  getNamedType,
  getNullableType,
  isLeafType,
  isListType,
} from "graphql";

export type Field = GraphQLField<unknown, unknown>;

const GRAPH = 100;
const OTHER = 10;

/** How long a list without pages is taken to be before it has been read. */
export const ASSUMED_SIZES: Record<string, number> = {
  "WorkflowVersion.nodes": GRAPH,
  "WorkflowVersion.parts": GRAPH,
  "WorkflowVersion.edges": GRAPH,
  "Execution.edgeStates": GRAPH,
  "ExecutionForecast.nodes": GRAPH,
  "Query.nodeTypes": GRAPH,
  "WorkflowNode.inputs": 1,
  "WorkflowNode.outputs": 1,
  "WorkflowNode.declaredOutputs": 1,
  // A shape is cut off at some 200 parts, however deep it is.
  "ExpressionValueShape.keys": 2,
  // Introspection reads every type, so these are averages.
  "__Schema.types": 250,
  "__Type.fields": 6,
  "__Type.inputFields": 2,
  "__Type.enumValues": 2,
  "__Type.interfaces": 1,
  "__Type.possibleTypes": 1,
  "__Field.args": 2,
};

/** An argument that says how many items a field gives: a number, or a list with an entry for each. */
export function sizingArgumentOf({ args }: Field): string | undefined {
  return args.find(({ name }) => name === "first" || name === "representations")?.name;
}

/**
 * What decides how many objects a field gives: its own argument, the `first` of the field above it, or an assumption.
 * Undefined if it is no list of objects.
 */
export function listSizeOf(parent: GraphQLObjectType, field: Field): "argument" | "page" | number | undefined {
  if (!isListType(getNullableType(field.type)) || isLeafType(getNamedType(field.type))) return undefined;
  if (sizingArgumentOf(field)) return "argument";
  if ("pageInfo" in parent.getFields() || parent.name === "ExpressionScope") return "page";
  return ASSUMED_SIZES[`${parent.name}.${field.name}`] ?? OTHER;
}
