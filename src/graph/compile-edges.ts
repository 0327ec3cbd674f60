import { canWire } from "./data-type.js";
import { type Diagnostics, type Place, quote } from "./diagnostic.js";
import type { DocumentEdge, EdgeType } from "./document.js";
import { UNKNOWN_TYPE } from "./node-registry.js";
import {
  ERROR_PORT,
  INPUT_PORT,
  OUTPUT_PORT,
  type PlanEdge,
  type PlanNode,
  type Port,
  TIMEOUT_PORT,
  TRIGGER_PORT,
} from "./plan.js";

interface Handle {
  name: string;
  port: Port | undefined;
  /** What a `_exec` or `_data` ending asks for. */
  edgeType: EdgeType | undefined;
}

const portIndexes = new WeakMap<Port[], Map<string, Port>>();

function findPort(ports: Port[], name: string): Port | undefined {
  if (ports.length < 16) return ports.find((port) => port.name === name);
  if (!portIndexes.has(ports)) portIndexes.set(ports, new Map(ports.map((port) => [port.name, port])));
  return portIndexes.get(ports)?.get(name);
}

/** An ending counts only after a port's name, so a field called `user_data` stays a field. */
function readHandle(written: string, ports: Port[]): Handle {
  const port = findPort(ports, written);
  const [, name, ending] = /^(.+)_(exec|data)$/.exec(written) ?? [];
  const split = port === undefined && name !== undefined ? findPort(ports, name) : undefined;
  if (split === undefined) return { name: written, port, edgeType: undefined };
  return { name: split.name, port: split, edgeType: ending === "exec" ? "execute" : "data" };
}

function placeOf(edge: DocumentEdge, field?: string): Place {
  return { edgeId: edge.id, nodeIds: [edge.source, edge.target], field };
}

function checkPorts(edge: PlanEdge, from: Handle, to: Handle, diagnostics: Diagnostics): void {
  const { source, target, written } = edge;
  const reportUnknown = (field: string, problem: string): void =>
    diagnostics.error("edge.unknown_port", placeOf(written, field), `Edge ${quote(edge.id)} ${problem}`);
  const names = (ports: Port[]): string[] => ports.map((port) => port.name);

  const mayBeField = !source.fieldsKnown && from.name !== ERROR_PORT;
  if (from.port === undefined && !mayBeField && source.type !== UNKNOWN_TYPE) {
    const hint =
      from.name === ERROR_PORT
        ? ' Give the node "onError": "port".'
        : diagnostics.suggest(from.name, names(source.outputPorts));
    reportUnknown("sourceHandle", `leaves ${quote(source.id)} by ${quote(from.name)}, a port that it lacks.${hint}`);
  }
  if (to.port === undefined && target.type !== UNKNOWN_TYPE) {
    const hint =
      target.inputPorts.length === 0
        ? " Nothing can lead into it: remove the edge."
        : diagnostics.suggest(to.name, names(target.inputPorts));
    reportUnknown("targetHandle", `enters ${quote(target.id)} at ${quote(to.name)}, a port that it lacks.${hint}`);
  }

  if (edge.carries !== "nothing" && from.port && to.port && !canWire(from.port.dataType, to.port.dataType)) {
    const message =
      `Edge ${quote(edge.id)} carries ${from.port.dataType} from ${source.id}.${from.name} into ` +
      `${target.id}.${to.name}, which takes ${to.port.dataType}. Wire another port, or convert it in an expression.`;
    diagnostics.error("edge.type_mismatch", placeOf(written), message);
  }
  const asked = [from.edgeType, to.edgeType].find((type) => type !== undefined && type !== edge.edgeType);
  if (asked !== undefined) {
    const message = `Edge ${quote(edge.id)} is both ${edge.edgeType} and, by a handle's ending, ${asked}. Choose one.`;
    diagnostics.error("edge.type_mismatch", placeOf(written, "edgeType"), message);
  }
}

function link(
  written: DocumentEdge,
  index: number,
  source: PlanNode,
  target: PlanNode,
  to: Handle,
  from: Handle,
): PlanEdge {
  const edgeType = from.edgeType ?? to.edgeType ?? written.edgeType ?? "execute_data";
  const isOwnPort =
    source.branches !== undefined ||
    from.name === OUTPUT_PORT ||
    (from.name === TIMEOUT_PORT && source.expires) ||
    (from.name === ERROR_PORT && source.written.onError === "port");
  const isTrigger = from.name === TRIGGER_PORT && source.written.type === "start";
  const carried = isOwnPort ? "value" : isTrigger ? "trigger" : "field";
  return {
    index,
    slot: 0,
    id: written.id,
    written,
    source,
    target,
    sourceHandle: from.name,
    targetHandle: to.name,
    edgeType,
    port: isOwnPort ? from.name : OUTPUT_PORT,
    carries: edgeType === "execute" ? "nothing" : carried,
    starts: edgeType !== "data",
    inputKey: source.id,
    condition: undefined,
    references: [],
  };
}

/** Two parts of one node's output would share a key in `$input`, so each gets its handle added. */
function nameInputs(node: PlanNode): void {
  const arriving = node.incoming.filter((edge) => edge.carries !== "nothing" && edge.targetHandle === INPUT_PORT);
  if (arriving.length < 2) return;
  const counts = new Map<PlanNode, number>();
  for (const { source } of arriving) counts.set(source, (counts.get(source) ?? 0) + 1);
  for (const edge of arriving) {
    if (edge.carries !== "value" && counts.get(edge.source) !== 1) edge.inputKey += `.${edge.sourceHandle}`;
  }
}

/** Joins the nodes. An edge with a wrong port is kept, so that a stored version whose node types changed shows whole. */
export function compileEdges(
  written: DocumentEdge[],
  nodesById: Map<string, PlanNode>,
  diagnostics: Diagnostics,
): PlanEdge[] {
  const edges: PlanEdge[] = [];
  const ids = new Set<string>();

  for (const each of written) {
    if (ids.has(each.id)) {
      const message = `Two edges have the id ${quote(each.id)}. Give each its own.`;
      diagnostics.error("document.invalid", placeOf(each, "id"), message);
    }
    ids.add(each.id);

    const [source, target] = (["source", "target"] as const).map((end) => {
      const node = nodesById.get(each[end]);
      if (node !== undefined) return node;
      const hint = diagnostics.suggest(each[end], nodesById.keys());
      const message = `The ${end} of edge ${quote(each.id)} is ${quote(each[end])}, which is not a node.${hint}`;
      diagnostics.error("edge.unknown_node", placeOf(each, end), message);
      return undefined;
    });
    if (source === undefined || target === undefined) continue;
    if (source.home !== target.home) {
      const message =
        `Edge ${quote(each.id)} joins ${quote(source.id)} and ${quote(target.id)}, which are not in the same container. ` +
        "Wire the container itself: its body can read what is upstream of it in expressions.";
      diagnostics.error("edge.crosses_container", placeOf(each), message);
      continue;
    }

    const from = readHandle(each.sourceHandle || OUTPUT_PORT, source.outputPorts);
    const to = readHandle(each.targetHandle || INPUT_PORT, target.inputPorts);
    const edge = link(each, edges.length, source, target, to, from);
    checkPorts(edge, from, to, diagnostics);
    edges.push(edge);
    source.outgoing.push(edge);
    target.incoming.push(edge);
  }
  for (const node of nodesById.values()) nameInputs(node);
  return edges;
}
