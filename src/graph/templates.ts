import { NodeError } from "../errors/node-error.js";
import type { BuiltinName, Reference, Template } from "../expression/scope.js";
import { parseCondition, parseKeyTemplate, parseTemplate, parseUrlTemplate } from "../expression/template.js";
import { givesName } from "./compile-bodies.js";
import { type DiagnosticCode, type Diagnostics, type Place, quote } from "./diagnostic.js";
import type { Field } from "./fields.js";
import { type AncestorQuestion, findUnrelated, inheritFromAny } from "./order.js";
import { INPUT_PORT, OUTPUT_PORT, type PlanEdge, type PlanNode } from "./plan.js";

/** Where a template stands, which decides what it may read. */
export interface Site {
  /** The node that reads it; for an edge's condition, the edge's source. */
  node: PlanNode;
  /** Set for an edge's condition, which may also read that source's output. */
  edge?: PlanEdge;
  field: string;
  /** A name that exists only here. */
  local?: BuiltinName;
  secrets?: boolean;
  /** Set for a container's own fields that see its round: its condition, and its result, which sees the body too. */
  round?: "before" | "after";
}

const PARSERS = { text: parseTemplate, condition: parseCondition, url: parseUrlTemplate, key: parseKeyTemplate };

export type Syntax = keyof typeof PARSERS;

/** Where the names that don't exist everywhere can be used. */
const LOCAL_NAMES: Partial<Record<BuiltinName, string>> = {
  $value: "in an edge's condition",
  $error: "in retry.when and fallback",
  $item: "inside a for_each",
  $index: "inside a loop",
  $state: "inside a while_loop",
};

/** The node whose whole output that name stands for here, if there is just one. */
function sourceOf(name: BuiltinName, { node, edge }: Site): PlanNode | undefined {
  if (name === "$value") return edge?.carries === "value" && edge.port === OUTPUT_PORT ? edge.source : undefined;
  const [only] = node.incoming;
  const isWhole = node.incoming.length === 1 && only?.carries === "value" && only.targetHandle === INPUT_PORT;
  return name === "$input" && isWhole && only.port === OUTPUT_PORT ? only.source : undefined;
}

/** The containers whose round a template sees, outermost first. */
function roundsAround({ node, round }: Site): PlanNode[] {
  return round ? [...node.containers, node] : node.containers;
}

function isNamedByRound(name: BuiltinName, site: Site): boolean {
  return roundsAround(site).some((container) => givesName(container, name));
}

/** Parses the templates of one document, and checks each name that they read. */
export class Templates {
  readonly secrets = new Set<string>();
  private readonly parsed = new Map<string, Template>();
  private readonly questions: (AncestorQuestion & { site: Site })[] = [];
  private readonly inputNames: Set<string>;

  constructor(
    private readonly nodesById: Map<string, PlanNode>,
    inputs: Field[],
    private readonly diagnostics: Diagnostics,
  ) {
    this.inputNames = new Set(inputs.map((input) => input.name));
  }

  /** Undefined where the text is wrong, which is then reported. */
  parse(text: string, syntax: Syntax, site: Site): Template | undefined {
    const key = `${syntax}:${text}`;
    let template = this.parsed.get(key);
    try {
      template ??= PARSERS[syntax](text);
    } catch (error) {
      if (!(error instanceof NodeError)) throw error;
      const code = error.code === "expression.unknown_reference" ? error.code : "expression.syntax";
      this.report(code, site, error.message);
      return undefined;
    }
    this.parsed.set(key, template);

    const checked = new Set<string>();
    for (const reference of template.references) {
      const name = `${reference.kind}:${reference.name}:${reference.kind === "secret" ? "" : reference.path[0]}`;
      if (!checked.has(name)) this.checkReference(reference, site);
      checked.add(name);
    }
    return template;
  }

  /** Refuses a key that `start` doesn't declare. Of several readings of the key, one is enough. */
  checkField(source: PlanNode, readings: (string | undefined)[], site: Site): void {
    const { inputNames } = this;
    const key = readings.at(-1);
    if (source.written.type !== "start" || inputNames.size === 0 || key === undefined) return;
    if (readings.some((reading) => inputNames.has(reading ?? ""))) return;
    const hint = this.diagnostics.suggest(key, inputNames);
    this.report("expression.unknown_reference", site, `${quote(source.id)} declares no input ${quote(key)}.${hint}`);
  }

  /** Call once all templates are parsed, with the nodes of a graph without cycles. */
  checkUpstream(order: PlanNode[]): void {
    const reported = new Set<string>();
    for (const { ancestor, node, site } of findUnrelated(order, this.questions, inheritFromAny)) {
      const key = JSON.stringify([ancestor.id, node.id, site.edge?.id, site.field]);
      if (reported.has(key)) continue;
      reported.add(key);
      const problem = `${quote(ancestor.id)} is not upstream of ${quote(node.id)}, so it may not have run yet.`;
      this.report("expression.not_upstream", site, `${problem} Add an edge from it; a "data" edge starts nothing.`);
    }
  }

  private checkReference(reference: Reference, site: Site): void {
    if (reference.kind === "node") {
      this.checkNodeReference(reference.name, reference.path[0], site);
    } else if (reference.kind === "builtin") {
      const source = sourceOf(reference.name, site);
      if (source) this.checkField(source, [reference.path[0]], site);
      const where = LOCAL_NAMES[reference.name];
      if (where === undefined || reference.name === site.local || isNamedByRound(reference.name, site)) return;
      this.report("expression.unknown_reference", site, `${reference.name} exists only ${where}.`);
    } else if (site.secrets) {
      this.secrets.add(reference.name);
      site.node.config.readsSecrets = true;
    } else {
      const problem =
        "$secrets can be read only in triggers, in the inputs of code, and in the config of a node that calls out, such as http.";
      this.report("expression.unknown_reference", site, `${problem} Insert the secret there.`);
    }
  }

  private checkNodeReference(id: string, key: string | undefined, site: Site): void {
    const { diagnostics } = this;
    const ancestor = this.nodesById.get(id);
    if (ancestor === undefined) {
      const hint = diagnostics.suggest(id, this.nodesById.keys());
      this.report("expression.unknown_reference", site, `There is no node ${quote(id)}.${hint}`);
      return;
    }
    this.checkField(ancestor, [key], site);
    this.checkPlace(ancestor, site);
  }

  /** A node is in sight from its own body, and from any container there that it is upstream of. */
  private checkPlace(ancestor: PlanNode, site: Site): void {
    if (roundsAround(site).includes(ancestor) || (site.round === "after" && ancestor.home === site.node.body)) return;
    const reader = [...site.node.containers, site.node].find((node) => node.home === ancestor.home);
    if (reader === undefined) {
      const problem = `${quote(ancestor.id)} is inside ${quote(ancestor.written.parentId ?? "")}, and has a value only in its rounds.`;
      this.report("expression.not_upstream", site, `${problem} Read that container's output instead.`);
    } else if (reader === ancestor) {
      if (site.edge !== undefined) return;
      this.report("expression.not_upstream", site, "A node cannot read its own output. Did you mean $input?");
    } else if (reader.incoming[0]?.source !== ancestor) {
      this.questions.push({ ancestor, node: reader, site });
    }
  }

  private report(code: DiagnosticCode, { node, edge, field }: Site, problem: string): void {
    const edgeId = edge?.id;
    const place: Place = { nodeIds: [node.id], edgeId, field };
    const owner = edgeId === undefined ? `Node ${quote(node.id)}` : `Edge ${quote(edgeId)}`;
    this.diagnostics.error(code, place, `${owner}, ${field}: ${problem}`);
  }
}
