import { z } from "zod";
import { NodeError } from "../errors/node-error.js";
import { StepgraphError } from "../errors/stepgraph-error.js";
import type { DataType } from "./data-type.js";
import { quote } from "./diagnostic.js";
import type { NodeType, TemplateMode } from "./node-type.js";
import { INPUT_PORT, type Port } from "./plan.js";

/** The part of JSON Schema that compiling reads, with the keys that `.meta()` adds. */
export interface ConfigSchema {
  type?: string | string[];
  description?: string;
  default?: unknown;
  enum?: unknown[];
  properties?: Record<string, ConfigSchema>;
  required?: string[];
  items?: ConfigSchema;
  additionalProperties?: ConfigSchema | boolean;
  anyOf?: ConfigSchema[];
  template?: TemplateMode;
  deferred?: boolean;
  /** No run needs the field, so none gets or stores it. */
  outsideRuns?: boolean;
  /** A container's bound. Changing it leaves the container the same one, with the time that it read. */
  outsideFingerprint?: boolean;
  /** The field may read secrets though its node has no side effects. */
  secrets?: boolean;
}

export type NodeRegistry = ReadonlyMap<string, NodeType>;

export function createRegistry(types: readonly NodeType[]): NodeRegistry {
  const registry = new Map<string, NodeType>();
  for (const type of types) {
    if (registry.has(type.name)) {
      throw new StepgraphError("BAD_USER_INPUT", `Two node types are named ${quote(type.name)}. Rename yours.`);
    }
    registry.set(type.name, type);
  }
  return registry;
}

const configSchemas = new WeakMap<NodeType, ConfigSchema>();

export function configSchemaOf(type: NodeType): ConfigSchema {
  let schema = configSchemas.get(type);
  if (schema === undefined) {
    schema = z.toJSONSchema(type.config, { io: "input", unrepresentable: "any" }) as ConfigSchema;
    configSchemas.set(type, schema);
  }
  return schema;
}

function dataTypeOf({ type }: ConfigSchema): DataType {
  if (type === "integer") return "number";
  return type === "string" || type === "number" || type === "boolean" || type === "object" || type === "array"
    ? type
    : "any";
}

/** `input`, and a port for each config field that a wire can fill. */
export function inputPortsOf(type: NodeType): Port[] {
  if (type.name === "start") return [];
  const { properties = {}, required = [] } = configSchemaOf(type);
  const fields = Object.entries(properties)
    .filter(([name, schema]) => name !== INPUT_PORT && !schema.deferred && schema.template !== "literal")
    .map(([name, schema]): Port => ({ name, dataType: dataTypeOf(schema), required: required.includes(name) }));
  return [{ name: INPUT_PORT, dataType: "any", required: false }, ...fields];
}

/** Stands in for a type that is not registered, so that the rest of its document can still be checked and shown. */
export const UNKNOWN_TYPE: NodeType = {
  name: "unknown",
  description: "A node whose type is not registered.",
  config: z.looseObject({}),
  run({ nodeId }): never {
    throw new NodeError("node.unknown_type", `The type of node ${quote(nodeId)} is not registered.`);
  },
};
