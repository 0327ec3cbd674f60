import type { GraphQLSchema } from "graphql";
import { StepgraphError } from "../errors/stepgraph-error.js";
import { requireScope } from "../runtime/access/caller.js";
import type { Runtime } from "../runtime/runtime.js";
import { MAX_PAGE_SIZE } from "../runtime/services/page.js";
import type { Ref } from "../store/ids.js";
import { isObject } from "../values/json.js";
import { ACCESS_RULES, ADMINISTRATIVE_FIELDS } from "./access.js";
import { builder } from "./builder.js";
import type { Context } from "./context.js";
import { SessionType } from "./debug-session.js";
import { ruleOf } from "./enforce-access.js";
import { ExecutionType } from "./execution.js";
import { printSubgraph } from "./federation-sdl.js";
import { WorkflowType } from "./workflow.js";

// What Apollo's subgraph specification asks for. Its library would be loaded, and the schema built anew, at every start.

const TYPES = [WorkflowType, ExecutionType, SessionType];
type Entity = (typeof TYPES)[number]["$inferType"];

interface EntityKind {
  /** The query that gives the same object, whose scopes it needs. */
  field: string;
  /** The store gathers the reads of one tick into one statement. */
  find(runtime: Runtime, ref: Ref): Promise<Entity | undefined>;
}

const KINDS = new Map<string, EntityKind>([
  [WorkflowType.name, { field: "workflow", find: ({ workflows }, ref) => workflows.findByIdOrKey(ref.tenant, ref.id) }],
  [ExecutionType.name, { field: "execution", find: ({ executions }, ref) => executions.find(ref) }],
  [SessionType.name, { field: "debugSession", find: ({ debugSessions }, ref) => debugSessions.find(ref) }],
]);

/** Rows don't say what they are. */
const typeNames = new WeakMap<Entity, string>();

/** Each representation fails alone, as its own item of the list. */
async function resolveEntity(representation: unknown, { runtime, caller }: Context): Promise<Entity | undefined> {
  const { __typename: typeName, id } = isObject(representation) ? representation : { __typename: null, id: null };
  const kind = typeof typeName === "string" && KINDS.get(typeName);
  if (!kind) {
    const names = [...KINDS.keys()].join(", ");
    throw new StepgraphError(
      "BAD_USER_INPUT",
      `A representation needs an \`id\`, and as \`__typename\` one of ${names}.`,
    );
  }
  requireScope(caller, ruleOf(ACCESS_RULES, "Query", kind.field)?.anyOf ?? [], `The entity \`${typeName}\``);
  const entity = typeof id === "string" ? await kind.find(runtime, { tenant: caller.tenant, id }) : undefined;
  if (entity) typeNames.set(entity, typeName);
  return entity;
}

const texts = new WeakMap<GraphQLSchema, string>();

/** The text of subgraph.graphql. It is made when it is first asked for. */
export function subgraphTextOf(schema: GraphQLSchema): string {
  const isAdministrative = (type: string, field: string): boolean => ADMINISTRATIVE_FIELDS.has(`${type}.${field}`);
  const text = texts.get(schema) ?? printSubgraph(schema, { entities: [...KINDS.keys()], isAdministrative });
  texts.set(schema, text);
  return text;
}

builder.scalarType("_Any", {
  description: "An entity's `__typename` and `id`, as an object.",
  serialize: (value) => value,
  parseValue: (value) => value,
});

const EntityType = builder.unionType("_Entity", {
  description: "What another subgraph can refer to by `id`, and add fields to.",
  types: TYPES,
  resolveType: (entity) => typeNames.get(entity),
});

const ServiceType = builder.objectRef<GraphQLSchema>("_Service").implement({
  description: "This server as a Federation 2 subgraph.",
  fields: (t) => ({ sdl: t.string({ description: "Its schema, for a composer.", resolve: subgraphTextOf }) }),
});

builder.queryFields((t) => ({
  _service: t.field({
    description: "For gateways: the subgraph's schema.",
    type: ServiceType,
    resolve: (_, __, ___, { schema }) => schema,
  }),
  _entities: t.field({
    description: "For gateways: the entity of each representation, in order; null where there is none with that id.",
    type: [EntityType],
    nullable: { list: false, items: true },
    args: { representations: t.arg({ description: `${MAX_PAGE_SIZE} at most.`, type: ["_Any"], required: true }) },
    resolve(_, { representations }, context) {
      if (representations.length > MAX_PAGE_SIZE) {
        throw new StepgraphError(
          "LIMIT_EXCEEDED",
          `One request resolves at most ${MAX_PAGE_SIZE} representations. Ask the gateway for smaller pages.`,
        );
      }
      return representations.map((representation) => resolveEntity(representation, context));
    },
  }),
}));
