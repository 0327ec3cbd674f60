import { emptyBody } from "../graph/compile-bodies.js";
import { compileNodes } from "../graph/compile-nodes.js";
import { Diagnostics } from "../graph/diagnostic.js";
import { nodeSchema } from "../graph/document.js";
import { configSchemaOf, inputPortsOf } from "../graph/node-registry.js";
import type { NodeType } from "../graph/node-type.js";
import type { Json } from "../values/json.js";
import { builder } from "./builder.js";
import { PortType } from "./port.js";

const NodeTypeType = builder.objectRef<NodeType>("WorkflowNodeType").implement({
  description: "A kind of node that this server can run.",
  fields: (t) => ({
    name: t.exposeString("name", { description: "What a node gives as its `type`." }),
    description: t.exposeString("description", { description: "What it does." }),
    configSchema: t.field({
      description: "JSON Schema of the node's config, from which an editor draws its form.",
      type: "JSON",
      resolve: (type) => configSchemaOf(type) as Json,
    }),
    sideEffects: t.boolean({
      description: "Whether it acts on the outside world. Each attempt is then stored before it starts.",
      resolve: (type) => type.sideEffects ?? false,
    }),
    timeoutMs: t.exposeFloat("timeoutMs", {
      description: "Bounds one attempt, unless the node sets its own.",
      nullable: true,
    }),
    inputs: t.field({
      description: "`input`, and a port for each config field that an edge can fill.",
      type: [PortType],
      resolve: (type) => inputPortsOf(type),
    }),
    outputs: t.field({
      description: "The ports of a node with an empty config. `WorkflowNode.outputs` has those that a config adds.",
      type: [PortType],
      resolve: ({ name }, _, { runtime }) => {
        const blank = nodeSchema.parse({ id: name, type: name });
        return compileNodes([blank], emptyBody(), runtime.registry, new Diagnostics()).flatMap(
          (node) => node.outputPorts,
        );
      },
    }),
  }),
});

builder.queryField("nodeTypes", (t) =>
  t.field({
    description: "The built-in node types, and those that this server was given.",
    type: [NodeTypeType],
    resolve: (_, __, { runtime }) => [...runtime.registry.values()],
  }),
);
