import { DATA_TYPES } from "../graph/data-type.js";
import type { Field } from "../graph/fields.js";
import type { Port } from "../graph/plan.js";
import { builder } from "./builder.js";

const DATA_TYPE = `One of ${DATA_TYPES.map((type) => `\`${type}\``).join(", ")}.`;

export const PortType = builder.objectRef<Port>("WorkflowPort").implement({
  description: "A place on a node where an edge can begin or end.",
  fields: (t) => ({
    name: t.exposeString("name", { description: "What an edge gives as its `sourceHandle` or `targetHandle`." }),
    dataType: t.exposeString("dataType", { description: DATA_TYPE }),
    required: t.exposeBoolean("required", { description: "Whether the config or an edge must fill it." }),
  }),
});

export const FieldType = builder.objectRef<Field>("WorkflowField").implement({
  description: "A declared field of a workflow's input, or of a node's output.",
  fields: (t) => ({
    name: t.exposeString("name", { description: "The field's key." }),
    dataType: t.exposeString("type", { description: `What its value is converted to. ${DATA_TYPE}` }),
    required: t.exposeBoolean("required", { description: "Whether an absent or null value is refused." }),
    default: t.expose("default", { description: "Stands in for an absent value.", type: "JSON", nullable: true }),
    label: t.exposeString("label", { description: "Its name in a form.", nullable: true }),
    description: t.exposeString("description", { description: "Its help text in a form.", nullable: true }),
  }),
});
