import type { z } from "zod";
import { StepgraphError } from "../errors/stepgraph-error.js";
import type { Diagnostic } from "../graph/diagnostic.js";
import type { documentSchema, edgeSchema, nodeSchema } from "../graph/document.js";

/** A node as it is written. Its `config` is checked against its type when the document is saved. */
export type WorkflowNode = z.input<typeof nodeSchema>;

/** An edge as it is written. */
export type WorkflowEdge = z.input<typeof edgeSchema>;

/** A workflow as it is written. */
export interface WorkflowDocument extends Omit<z.input<typeof documentSchema>, "nodes" | "edges"> {
  nodes: WorkflowNode[];
  edges?: WorkflowEdge[];
}

const ERRORS_IN_MESSAGE = 5;

/** A document was refused, and nothing was stored. */
export class InvalidDocumentError extends StepgraphError {
  /** Every problem of the document, warnings too. */
  readonly diagnostics: Diagnostic[];

  constructor(diagnostics: Diagnostic[]) {
    const errors = diagnostics.filter(({ severity }) => severity === "ERROR").map(({ message }) => message);
    const more = errors.length > ERRORS_IN_MESSAGE ? [`See \`diagnostics\` for all ${errors.length} errors.`] : [];
    super("BAD_USER_INPUT", ["The document was refused.", ...errors.slice(0, ERRORS_IN_MESSAGE), ...more].join(" "));
    this.diagnostics = diagnostics;
  }
}
