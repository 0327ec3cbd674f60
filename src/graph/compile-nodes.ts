import { emptyBody } from "./compile-bodies.js";
import { type Diagnostics, quote } from "./diagnostic.js";
import type { DocumentNode } from "./document.js";
import { inputPortsOf, type NodeRegistry, UNKNOWN_TYPE } from "./node-registry.js";
import type { NodePorts, NodeReads, NodeType } from "./node-type.js";
import { type Body, ERROR_PORT, OUTPUT_PORT, type PlanNode, type Port, TIMEOUT_PORT, TRIGGER_PORT } from "./plan.js";

const NO_READS: NodeReads = {};

function readsOf(type: NodeType, { config }: DocumentNode): NodeReads {
  const reads = type.reads?.(config) ?? NO_READS;
  const memories = type.remembers?.(config);
  if (!memories?.length || reads.variables === true) return reads;
  return { ...reads, variables: [...(reads.variables ?? []), ...memories] };
}

function outputPortsOf(node: DocumentNode, ports: NodePorts): Port[] {
  const port = (name: string, dataType: Port["dataType"]): Port => ({ name, dataType, required: false });
  const whole = node.outputs ? "object" : (ports.type ?? "any");
  const own = (ports.branches ?? [OUTPUT_PORT]).map((name) => port(name, whole));
  if (node.onError === "port") own.push(port(ERROR_PORT, "object"));
  if (ports.expires) own.push(port(TIMEOUT_PORT, "any"));
  if (node.type === "start") own.push(port(TRIGGER_PORT, "object"));

  // A branching node's fields are not ports: a wire from one wouldn't say which branch it belongs to.
  const fields = ports.branches ? [] : [...(node.outputs ?? []), ...(ports.fields ?? [])];
  const byName = new Map<string, Port>();
  for (const each of [...own, ...fields.map((field) => port(field.name, field.type))]) {
    if (!byName.has(each.name)) byName.set(each.name, each);
  }
  return [...byName.values()];
}

function checkOptions(node: DocumentNode, type: NodeType, ports: NodePorts, diagnostics: Diagnostics): void {
  const report = (field: string, problem: string): void =>
    diagnostics.error("node.config", { nodeIds: [node.id], field }, `Node ${quote(node.id)} ${problem}`);

  if (node.onError === "continue" && ports.branches) {
    report("onError", 'branches, so it has no output to continue on. Use "onError": "port" instead.');
  }
  if (node.onError === "port" && ports.branches?.includes(ERROR_PORT)) {
    report("onError", 'has a branch named "error", which "onError": "port" needs for itself. Rename the branch.');
  }
  if (node.fallback !== undefined && node.onError !== "continue") {
    report("fallback", 'has a fallback that would never be used. Add "onError": "continue", or remove it.');
  }
  if (type.container && !type.expand && (node.retry || node.timeoutMs)) {
    report(
      node.retry ? "retry" : "timeoutMs",
      "is a container, which takes no retry or timeoutMs. Move it to a node inside.",
    );
  }
  if (node.rateLimit && !type.sideEffects && type !== UNKNOWN_TYPE) {
    report("rateLimit", "has no side effects, so there are no calls for its rateLimit to count. Remove it.");
  }
  if (ports.expires && ports.branches?.includes(TIMEOUT_PORT)) {
    report("config", 'has a branch named "timeout", which is the port that it takes on expiry. Rename the branch.');
  }
}

/** Gives each node its type and ports. Edges and configs are filled in afterwards. */
export function compileNodes(
  written: DocumentNode[],
  root: Body,
  registry: NodeRegistry,
  diagnostics: Diagnostics,
  typeOf = (node: DocumentNode): NodeType | undefined => registry.get(node.type),
): PlanNode[] {
  const nodes: PlanNode[] = [];
  const ids = new Set<string>();
  const inputPorts = new Map<NodeType, Port[]>();

  for (const node of written) {
    const place = { nodeIds: [node.id] };
    if (ids.has(node.id)) {
      diagnostics.error("node.duplicate_id", place, `Two nodes have the id ${quote(node.id)}. Give each its own.`);
      continue;
    }
    ids.add(node.id);

    const type = typeOf(node) ?? UNKNOWN_TYPE;
    if (type === UNKNOWN_TYPE) {
      const hint = diagnostics.suggest(node.type, registry.keys());
      const message = `Node ${quote(node.id)} has the unknown type ${quote(node.type)}.${hint}`;
      diagnostics.error("node.unknown_type", { ...place, field: "type" }, message);
    }
    if (!inputPorts.has(type)) inputPorts.set(type, inputPortsOf(type));
    const ports = type.ports?.(node.config) ?? {};
    checkOptions(node, type, ports, diagnostics);

    nodes.push({
      index: nodes.length,
      slot: 0,
      id: node.id,
      written: node,
      home: root,
      containers: [],
      body: type.container && emptyBody(),
      type,
      // Those of a container are its parts'.
      sideEffects: (type.sideEffects ?? false) && !type.expand,
      reads: readsOf(type, node),
      branches: ports.branches,
      expires: ports.expires ?? false,
      inputPorts: inputPorts.get(type) ?? [],
      outputPorts: outputPortsOf(node, ports),
      fieldsKnown: [ports.branches, ports.fields, node.outputs].some((known) => known !== undefined),
      incoming: [],
      outgoing: [],
      config: { fields: [], deferred: new Map(), references: [], readsSecrets: false, constant: undefined },
      retryWhen: undefined,
      laterReferences: [],
      fallback: undefined,
      outline: undefined,
      part: undefined,
    });
  }
  return nodes;
}
