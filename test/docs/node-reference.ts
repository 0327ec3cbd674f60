import { type ConfigSchema, configSchemaOf, inputPortsOf } from "../../src/graph/node-registry.js";
import type { NodeType } from "../../src/graph/node-type.js";

const INTRODUCTION = `# Nodes

<!-- Generated from the node declarations by \`npm run generate\`. -->

Every string in a config is a [template](expressions.md), unless its field is marked literal. A value of another type is
converted where it can be, so \`"42"\` fills a number. A wire can fill the fields that are listed among a node's input
ports. Any node also has an \`error\` port under \`"onError": "port"\`. [Concepts](concepts.md) has the keys that all nodes
share, and [the library](library.md#node-types-of-your-own) shows how to add a type.`;

const code = (text: string) => `\`${text}\``;
const row = (cells: string[]) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
const table = (head: string[], rows: string[][]) => [head, head.map(() => "---"), ...rows].map(row).join("\n");

function typeName(schema: ConfigSchema): string {
  if (schema.template === "condition") return "condition";
  if (schema.enum) return schema.enum.map((value) => code(String(value))).join(", ");
  if (schema.anyOf) return [...new Set(schema.anyOf.map(typeName))].join(" or ");
  const name = [schema.type ?? "any"].flat().join(" or ");
  return schema.template === "literal" && name === "string" ? "string, literal" : name;
}

/** The fields of a list's items follow it, as `cases[].port`. */
function fieldRows({ properties = {}, required = [] }: ConfigSchema, prefix = ""): string[][] {
  return Object.entries(properties).flatMap(([name, schema]) => {
    const fallback = schema.default === undefined ? "" : code(JSON.stringify(schema.default));
    const own = [code(prefix + name), typeName(schema), required.includes(name) ? "required" : fallback];
    return [[...own, schema.description ?? ""], ...fieldRows(schema.items ?? {}, `${prefix}${name}[].`)];
  });
}

function outputPorts(type: NodeType): string {
  const { branches, type: whole = "any", fields = [] } = type.ports?.({}) ?? {};
  const own = branches?.map(code) ?? [
    `\`output\` (${whole})`,
    ...fields.map((field) => `${code(field.name)} (${field.type})`),
  ];
  const readsConfig = (type.ports?.length ?? 0) > 0;
  return own.join(", ") + (readsConfig ? "; the config can refine or add to these" : "");
}

function section(type: NodeType): string {
  const facts = [
    `- Input ports: ${
      inputPortsOf(type)
        .map((port) => code(port.name))
        .join(", ") || "none"
    }`,
    `- Output ports: ${outputPorts(type)}`,
    `- Side effects: ${type.sideEffects ? "yes" : "none"}`,
    ...(type.timeoutMs === undefined ? [] : [`- Default timeout: ${type.timeoutMs.toLocaleString("en-US")} ms`]),
  ];
  const fields = table(["field", "type", "default", "meaning"], fieldRows(configSchemaOf(type)));
  return [`## ${type.name}`, type.description, fields, facts.join("\n")].join("\n\n");
}

/** The text of docs/nodes.md. */
export function nodeReference(types: readonly NodeType[]): string {
  const contents = types.map(({ name }) => `[${name}](#${name})`).join(" · ");
  return `${[INTRODUCTION, contents, ...types.map(section)].join("\n\n")}\n`;
}
