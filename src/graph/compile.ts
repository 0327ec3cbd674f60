import { StepgraphError } from "../errors/stepgraph-error.js";
import { exceededLimit } from "../values/extent.js";
import { isObject, type Json } from "../values/json.js";
import { describeLimit, type Limits } from "../values/limits.js";
import { checkStructure } from "./check-structure.js";
import { emptyBody, placeEdges, placeNodes } from "./compile-bodies.js";
import { compileConfig } from "./compile-config.js";
import { compileEdges } from "./compile-edges.js";
import { compileNodes } from "./compile-nodes.js";
import { compileStreams } from "./compile-streams.js";
import { type Diagnostic, Diagnostics, hasErrors, quote } from "./diagnostic.js";
import type { WorkflowDocument } from "./document.js";
import { compileCondition } from "./edge-condition.js";
import { fieldsSchema } from "./fields.js";
import type { NodeRegistry } from "./node-registry.js";
import { topologicalOrder } from "./order.js";
import { Parts, readWhatIsGuarded } from "./parts.js";
import type { Plan, PlanNode } from "./plan.js";
import { readDocument } from "./read-document.js";
import { Templates } from "./templates.js";

export interface Compiled {
  /** Undefined only where the value isn't a document at all. */
  plan: Plan | undefined;
  diagnostics: Diagnostic[];
}

/** Limits apply to what comes in. A stored version is compiled without them, so it opens under any setting. */
export function checkDocumentLimits(written: Json, limits: Limits): void {
  const count = isObject(written) && Array.isArray(written.nodes) ? written.nodes.length : 0;
  const problem =
    count > limits.maxNodes
      ? `has ${count} nodes, more than ${describeLimit(limits, "maxNodes")}`
      : exceededLimit(written, limits);
  if (problem !== undefined) throw new StepgraphError("LIMIT_EXCEEDED", `The document ${problem}.`);
}

/** A memory is a conversation variable that the document needn't declare. */
function withMemories(document: WorkflowDocument, nodes: PlanNode[]): WorkflowDocument {
  const names = nodes.flatMap(({ type, written }) => type.remembers?.(written.config) ?? []);
  if (names.length === 0) return document;
  const variables = { ...Object.fromEntries(names.map((name) => [name, []])), ...document.variables };
  return { ...document, variables, conversationVariables: [...new Set([...document.conversationVariables, ...names])] };
}

function checkConversationVariables(
  { variables, conversationVariables }: WorkflowDocument,
  diagnostics: Diagnostics,
): void {
  for (const name of conversationVariables.filter((each) => !Object.hasOwn(variables, each))) {
    const message = `The conversation variable ${quote(name)} has no first value. Add it to the document's variables.`;
    diagnostics.error("document.invalid", { field: "conversationVariables" }, message);
  }
}

/** Finds every problem of a document at once, and makes a plan of as much of it as makes sense. */
export function compile(written: Json, registry: NodeRegistry): Compiled {
  const diagnostics = new Diagnostics();
  const asRead = readDocument(written, diagnostics);
  if (asRead === undefined) return { plan: undefined, diagnostics: diagnostics.all };

  const root = emptyBody();
  const parts = new Parts(asRead, registry, diagnostics);
  const nodes = compileNodes(parts.nodes, root, registry, diagnostics, (node) => parts.typeOf(node));
  const document = withMemories(asRead, nodes);
  const nodesById = new Map(nodes.map((node) => [node.id, node]));
  parts.link(nodesById);
  placeNodes(nodes, root, nodesById, diagnostics);
  const edges = compileEdges(parts.edges, nodesById, diagnostics);
  placeEdges(nodes, edges, root);
  const inputs = fieldsSchema.safeParse(root.seeds[0]?.written.config.inputs).data ?? [];

  checkConversationVariables(document, diagnostics);

  const templates = new Templates(nodesById, inputs, diagnostics);
  for (const node of nodes) compileConfig(node, templates, diagnostics);
  for (const node of nodes) readWhatIsGuarded(node);
  for (const edge of edges) edge.condition = compileCondition(edge, templates);
  compileStreams(edges, diagnostics);
  const order = topologicalOrder(nodes);
  if (checkStructure(nodes, order, diagnostics)) templates.checkUpstream(order);

  const problems = parts.attribute(diagnostics.all);
  const plan: Plan = {
    document,
    nodes,
    edges,
    nodesById,
    root,
    inputs,
    secrets: [...templates.secrets],
    diagnostics: problems,
    runnable: !hasErrors(problems),
  };
  return { plan, diagnostics: problems };
}
