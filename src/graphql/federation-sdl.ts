import {
  type ConstDirectiveNode,
  type GraphQLNamedType,
  GraphQLObjectType,
  GraphQLSchema,
  getNamedType,
  isAbstractType,
  isInputObjectType,
  isInterfaceType,
  isObjectType,
  isScalarType,
  isTypeDefinitionNode,
  Kind,
  lexicographicSortSchema,
  type ObjectTypeDefinitionNode,
  parse,
  print,
  printSchema,
  type TypeDefinitionNode,
} from "graphql";

/** Subscriptions need 2.4. Nothing here is `@inaccessible`; it is imported for those who edit the text. */
const LINK = `extend schema
  @link(url: "https://specs.apollo.dev/federation/v2.4", import: ["@key", "@shareable", "@tag", "@inaccessible"])`;

/** The object types that a host is expected to define too. Scalars of one name merge without being marked. */
const SHARED_TYPES = ["PageInfo"];

/** What the subgraph's text says beyond the client schema. */
export interface Subgraph {
  entities: readonly string[];
  isAdministrative(type: string, field: string): boolean;
}

function isForGateways(name: string): boolean {
  return /^_[^_]/.test(name);
}

/** The schema as clients and code generators are to see it: sorted, and without `_service` and `_entities`. */
export function clientSchemaOf(schema: GraphQLSchema): GraphQLSchema {
  const served = schema.getQueryType() as GraphQLObjectType;
  const { fields, ...rest } = served.toConfig();
  const query = new GraphQLObjectType({
    ...rest,
    fields: Object.fromEntries(Object.entries(fields).filter(([name]) => !isForGateways(name))),
  });
  const config = schema.toConfig();
  const types = config.types.filter((type) => type !== served && !isForGateways(type.name));
  return lexicographicSortSchema(new GraphQLSchema({ ...config, query, types }));
}

/** The names of the types that an operation without administrative fields can meet. */
function ordinaryTypesOf(schema: GraphQLSchema, { isAdministrative }: Subgraph): Set<string> {
  const roots = [schema.getQueryType(), schema.getMutationType(), schema.getSubscriptionType()];
  const reached = new Set<GraphQLNamedType>(roots.filter(isObjectType));
  // A set's iteration takes in what is added on the way.
  for (const type of reached) {
    if (isAbstractType(type)) for (const each of schema.getPossibleTypes(type)) reached.add(each);
    if (isInputObjectType(type))
      for (const each of Object.values(type.getFields())) reached.add(getNamedType(each.type));
    if (!isObjectType(type) && !isInterfaceType(type)) continue;
    for (const each of type.getInterfaces()) reached.add(each);
    for (const field of Object.values(type.getFields())) {
      if (isAdministrative(type.name, field.name)) continue;
      for (const each of [field, ...field.args]) reached.add(getNamedType(each.type));
    }
  }
  return new Set([...reached].map(({ name }) => name));
}

function directives(text: string): readonly ConstDirectiveNode[] {
  return (parse(`type T ${text}`).definitions[0] as ObjectTypeDefinitionNode).directives ?? [];
}

function marked<Node extends { directives?: readonly ConstDirectiveNode[] }>(node: Node, text: string): Node {
  return { ...node, directives: [...(node.directives ?? []), ...directives(text)] };
}

const ADMIN_TAG = '@tag(name: "stepgraph-admin")';

/** What a composer reads: the client schema with Federation's directives. */
export function printSubgraph(served: GraphQLSchema, subgraph: Subgraph): string {
  const schema = clientSchemaOf(served);
  const ordinary = ordinaryTypesOf(schema, subgraph);

  function annotate(type: TypeDefinitionNode): TypeDefinitionNode {
    const name = type.name.value;
    // A tag on a type that the host shares would hide the host's uses of it too.
    if (SHARED_TYPES.includes(name)) return marked(type, "@shareable");
    if (isScalarType(schema.getType(name))) return type;
    if (!ordinary.has(name)) return marked(type, ADMIN_TAG);
    if (type.kind !== Kind.OBJECT_TYPE_DEFINITION) return type;
    const fields = type.fields?.map((field) =>
      subgraph.isAdministrative(name, field.name.value) ? marked(field, ADMIN_TAG) : field,
    );
    return marked({ ...type, fields }, subgraph.entities.includes(name) ? '@key(fields: "id")' : "");
  }

  const { definitions } = parse(printSchema(schema), { noLocation: true });
  const printed = definitions.map((each) => print(isTypeDefinitionNode(each) ? annotate(each) : each));
  return `${[LINK, ...printed].join("\n\n")}\n`;
}
