import { type Diagnostic, type Diagnostics, quote } from "./diagnostic.js";
import type { DocumentEdge, DocumentNode, WorkflowDocument } from "./document.js";
import type { NodeRegistry } from "./node-registry.js";
import type { NodeType } from "./node-type.js";
import type { PlanNode } from "./plan.js";

// A container's type may make its body from its config. The engine runs those parts like any other nodes.

/** A few bytes of config make several parts, so the limit on a document's nodes doesn't bound them. */
const MAX_PARTS = 20_000;

export interface Part {
  /** Its id is its owner's, a slash, and this. */
  name: string;
  /** The part in whose body it lies; by default its owner's. */
  within?: string;
  /** A registered type by its name, or one that only parts have. */
  type: string | NodeType;
  node: Partial<Omit<DocumentNode, "id" | "type" | "parentId">>;
  /** Where its owner's user wrote what it is made of. Its problems are reported there. */
  field?: string;
  /** That field holds its config itself, and not a whole node. */
  isFlat?: boolean;
  /** The part that it lets run. An earlier result of it serves only while that part would do the same. */
  guards?: string;
  /** Its deltas count as its owner's. */
  speaksForOwner?: boolean;
}

/** Journals name nodes and edges by their places, so the order of both lists is a part of the stored format. */
export interface Expansion {
  parts: Part[];
  /** Between the names of parts. */
  edges: Omit<DocumentEdge, "id">[];
  /** What keeps a part from being made. */
  problems: { field: string; problem: string }[];
}

export function partId(ownerId: string, name: string): string {
  return `${ownerId}/${name}`;
}

/** Call it once all configs are compiled. */
export function readWhatIsGuarded(node: PlanNode): void {
  const guarded = node.part?.guarded;
  if (guarded === undefined) return;
  node.config.references = [...node.config.references, ...guarded.config.references];
  node.reads = { ...node.reads, variables: guarded.reads.variables };
}

/** Whether the node is that one, or a part of it. */
export function belongsTo(node: PlanNode, index: number | undefined): boolean {
  return node.index === index || (node.part !== undefined && belongsTo(node.part.owner, index));
}

function fieldWithin({ field: outer, isFlat }: Part, field: string | null): string {
  return [outer, isFlat ? field?.replace(/^config\.?/, "") : field].filter(Boolean).join(".");
}

/** A document's nodes and edges, followed by those that their types make. */
export class Parts {
  readonly nodes: DocumentNode[];
  readonly edges: DocumentEdge[];
  private readonly made = new Map<DocumentNode, Part & { ownerId: string }>();

  constructor(
    document: WorkflowDocument,
    private readonly registry: NodeRegistry,
    private readonly diagnostics: Diagnostics,
  ) {
    this.nodes = [...document.nodes];
    this.edges = [...document.edges];
    const closed = new Set<string>();
    // The list grows meanwhile, since a part may have parts of its own.
    for (const node of this.nodes) {
      const expansion = this.typeOf(node)?.expand?.(node, registry);
      if (expansion === undefined) continue;
      if (this.made.size + expansion.parts.length > MAX_PARTS) {
        const message = `With node ${quote(node.id)}, the document's agents have more than ${MAX_PARTS} parts. Give them fewer tools.`;
        diagnostics.error("document.invalid", { nodeIds: [node.id] }, message);
        break;
      }
      closed.add(node.id);
      this.add(node.id, expansion);
    }
    if (closed.size > 0) this.checkClosed(document, closed);
  }

  typeOf(node: DocumentNode): NodeType | undefined {
    const type = this.made.get(node)?.type ?? node.type;
    return typeof type === "string" ? this.registry.get(type) : type;
  }

  /** Tells each part whose it is. */
  link(nodesById: Map<string, PlanNode>): void {
    for (const [written, { ownerId, name, guards, speaksForOwner = false }] of this.made) {
      const node = nodesById.get(written.id);
      if (node?.written !== written) continue;
      const guarded = guards === undefined ? undefined : nodesById.get(partId(ownerId, guards));
      node.part = { owner: nodesById.get(ownerId) as PlanNode, name, guarded, speaksForOwner };
    }
  }

  /** Moves the problems of parts to the nodes and fields that the user wrote. */
  attribute(all: Diagnostic[]): Diagnostic[] {
    if (this.made.size === 0) return all;
    const byId = new Map([...this.made].map(([{ id }, part]) => [id, part]));
    const moved = all.flatMap((diagnostic) => {
      let { nodeIds, field } = diagnostic;
      let part = byId.get(nodeIds[0] ?? "");
      if (part === undefined || diagnostic.code === "node.duplicate_id") return [{ diagnostic, isEcho: false }];
      if (diagnostic.code === "node.unreachable") return [];
      const isEcho = part.field === undefined;
      for (; part; part = byId.get(part.ownerId)) {
        nodeIds = [part.ownerId];
        field = part.field === undefined ? null : fieldWithin(part, field);
      }
      return [{ diagnostic: { ...diagnostic, nodeIds, field, edgeId: null }, isEcho }];
    });
    // A part that nobody wrote only repeats what was written elsewhere, and its mistakes with it.
    const errors = moved.filter(({ diagnostic, isEcho }) => !isEcho && diagnostic.severity === "ERROR");
    const faulty = new Set(errors.flatMap(({ diagnostic }) => diagnostic.nodeIds));
    return moved
      .filter(({ diagnostic, isEcho }) => !isEcho || !faulty.has(diagnostic.nodeIds[0] as string))
      .map(({ diagnostic }) => diagnostic);
  }

  private add(ownerId: string, { parts, edges, problems }: Expansion): void {
    for (const { field, problem } of problems) {
      this.diagnostics.error(
        "node.config",
        { nodeIds: [ownerId], field },
        `Node ${quote(ownerId)}, ${field}: ${problem}`,
      );
    }
    for (const part of parts) {
      const node: DocumentNode = {
        config: {},
        disabled: false,
        onError: "fail",
        ...part.node,
        id: partId(ownerId, part.name),
        type: typeof part.type === "string" ? part.type : part.type.name,
        parentId: part.within === undefined ? ownerId : partId(ownerId, part.within),
      };
      this.nodes.push(node);
      this.made.set(node, { ...part, ownerId });
    }
    for (const [index, edge] of edges.entries()) {
      const [source, target] = [partId(ownerId, edge.source), partId(ownerId, edge.target)];
      this.edges.push({ ...edge, id: partId(ownerId, `e${index}`), source, target });
    }
  }

  private checkClosed({ nodes, edges }: WorkflowDocument, owners: Set<string>): void {
    const ids = new Set([...this.made.keys()].map(({ id }) => id));
    for (const { id, parentId } of nodes) {
      if (parentId === undefined || !(owners.has(parentId) || ids.has(parentId))) continue;
      const message = `Node ${quote(id)} has the parentId ${quote(parentId)}, whose body comes from its config. Put it there.`;
      this.diagnostics.error("node.config", { nodeIds: [id], field: "parentId" }, message);
    }
    for (const { id, source, target } of edges) {
      if (!(ids.has(source) && ids.has(target))) continue;
      const message = `Edge ${quote(id)} joins two parts of a node, which only that node's type may do. Remove it.`;
      this.diagnostics.error("edge.crosses_container", { edgeId: id }, message);
    }
  }
}
