import type { Outline } from "../expression/outline.js";
import type { ExpressionScope, Reference, Template } from "../expression/scope.js";
import type { Json, JsonObject } from "../values/json.js";
import type { DataType } from "./data-type.js";
import type { Diagnostic } from "./diagnostic.js";
import type { DocumentEdge, DocumentNode, EdgeType, WorkflowDocument } from "./document.js";
import type { Field } from "./fields.js";
import type { NodeReads, NodeType } from "./node-type.js";

/** Gives a part of a config, with its templates filled in. */
export type Filler = (scope: ExpressionScope) => Json;

/** A version, compiled once. The journal names its nodes and edges by their indexes. */
export interface Plan {
  document: WorkflowDocument;
  /** The document's, and then the parts of those. */
  nodes: PlanNode[];
  edges: PlanEdge[];
  nodesById: Map<string, PlanNode>;
  root: Body;
  /** What `start` declares; empty where it takes any JSON. */
  inputs: Field[];
  /** The names of the secrets that any node reads. */
  secrets: string[];
  diagnostics: Diagnostic[];
  /** False if any diagnostic is an ERROR. Such a plan can be looked at, but not run. */
  runnable: boolean;
}

/** The nodes and edges that share a scope: the top level, or a container's. */
export interface Body {
  nodes: PlanNode[];
  edges: PlanEdge[];
  /** The nodes that run as the scope opens. */
  seeds: PlanNode[];
  /** The nodes that give the scope's result: `end` nodes, or in a container those that nothing follows. */
  lasts: PlanNode[];
  /** If none of those ran, the first of these that did: the `break` nodes, then the nodes that lead only to one. */
  standIns: PlanNode[];
}

export interface Port {
  name: string;
  dataType: DataType;
  required: boolean;
}

export interface PlanNode {
  index: number;
  /** Its place among the nodes of its body. */
  slot: number;
  id: string;
  written: DocumentNode;
  /** The body that it is in. */
  home: Body;
  /** The containers around it, outermost first. */
  containers: PlanNode[];
  /** For a container, the nodes in it. */
  body: Body | undefined;
  type: NodeType;
  sideEffects: boolean;
  reads: NodeReads;
  /** The ports that it picks among; undefined unless it is a branching node. */
  branches: string[] | undefined;
  /** Whether it has a `timeout` port. */
  expires: boolean;
  inputPorts: Port[];
  outputPorts: Port[];
  /** Whether `outputPorts` lists every field of the output. If not, any field may be wired. */
  fieldsKnown: boolean;
  incoming: PlanEdge[];
  outgoing: PlanEdge[];
  config: PlanConfig;
  retryWhen: Template | undefined;
  /** What it reads only later: in its rounds, its fallback and its retry condition. */
  laterReferences: Reference[];
  fallback: Filler | undefined;
  /** For a reply behind a `stream` edge: its text. */
  outline: Outline | undefined;
  /** Set for a node that the document doesn't list, but that another's type made. */
  part: { owner: PlanNode; name: string; guarded: PlanNode | undefined; speaksForOwner: boolean } | undefined;
}

export interface PlanConfig {
  fields: ConfigField[];
  /** Fields that the node evaluates itself, by their formatted path. */
  deferred: Map<string, Filler>;
  /** What its templates read as the node begins. */
  references: Reference[];
  readsSecrets: boolean;
  /** Set where no template or wire can change the config. */
  constant: { filled: JsonObject; parsed: Record<string, unknown> } | undefined;
}

export interface ConfigField {
  name: string;
  /** The first of these that is ACTIVE gives the value; `fill` gives it if none is. */
  wires: PlanEdge[];
  fill: Filler | undefined;
}

export interface PlanEdge {
  index: number;
  /** Its place among the edges of its body. */
  slot: number;
  id: string;
  written: DocumentEdge;
  source: PlanNode;
  target: PlanNode;
  sourceHandle: string;
  targetHandle: string;
  edgeType: EdgeType;
  /** The port that the source must take for this edge to be ACTIVE. */
  port: string;
  /** What it carries: the source's value, one field of it, `$trigger`, or nothing. */
  carries: "value" | "field" | "trigger" | "nothing";
  starts: boolean;
  /** Its key in `$input`, where several values arrive. */
  inputKey: string;
  condition: Filler | undefined;
  /** What its condition reads. */
  references: readonly Reference[];
}

export const OUTPUT_PORT = "output";
export const ERROR_PORT = "error";
export const TIMEOUT_PORT = "timeout";
export const TRIGGER_PORT = "trigger";
export const INPUT_PORT = "input";
