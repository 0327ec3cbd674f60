import { distance } from "fastest-levenshtein";

export type DiagnosticCode =
  | "document.invalid"
  | "graph.start_count"
  | "graph.no_end"
  | "graph.cycle"
  | "node.duplicate_id"
  | "node.unknown_type"
  | "node.config"
  | "node.ambiguous_join"
  | "node.unreachable"
  | "edge.unknown_node"
  | "edge.unknown_port"
  | "edge.type_mismatch"
  | "edge.crosses_container"
  | "expression.syntax"
  | "expression.unknown_reference"
  | "expression.not_upstream";

/** Where in a document a problem lies. */
export interface Place {
  nodeIds?: string[];
  edgeId?: string;
  /** The path of the key within its node, edge or document, such as `config.cases[0].port`. */
  field?: string;
}

export interface Diagnostic {
  code: DiagnosticCode;
  /** An ERROR refuses the save. */
  severity: "ERROR" | "WARNING";
  message: string;
  nodeIds: string[];
  edgeId: string | null;
  field: string | null;
}

/** Gathers every problem of one document. */
export class Diagnostics {
  readonly all: Diagnostic[] = [];
  /** Each suggestion compares a name with all others, so a large, wholly broken document gets only so many. */
  private suggestionsLeft = 200;

  error(code: DiagnosticCode, place: Place, message: string): void {
    this.add("ERROR", code, place, message);
  }

  warning(code: DiagnosticCode, place: Place, message: string): void {
    this.add("WARNING", code, place, message);
  }

  /** A sentence that offers the nearest name, or else lists those that exist. */
  suggest(name: string, known: Iterable<string>): string {
    if (this.suggestionsLeft-- <= 0) return "";
    const names = [...known];
    const near = nearestName(name, names);
    if (near !== undefined) return ` Did you mean ${quote(near)}?`;
    return names.length === 0 ? "" : ` Choose from ${listNames(names)}.`;
  }

  private add(severity: Diagnostic["severity"], code: DiagnosticCode, place: Place, message: string): void {
    const { nodeIds = [], edgeId = null, field = null } = place;
    this.all.push({ code, severity, message, nodeIds, edgeId, field });
  }
}

export function hasErrors(diagnostics: readonly Diagnostic[]): boolean {
  return diagnostics.some((diagnostic) => diagnostic.severity === "ERROR");
}

const MAX_QUOTED_LENGTH = 80;
const MAX_NAMES_LISTED = 20;

export function quote(name: string): string {
  return JSON.stringify(name.length > MAX_QUOTED_LENGTH ? `${name.slice(0, MAX_QUOTED_LENGTH)}…` : name);
}

export function listNames(names: readonly string[]): string {
  const shown = names.slice(0, MAX_NAMES_LISTED).map(quote).join(", ");
  return names.length > MAX_NAMES_LISTED ? `${shown} and ${names.length - MAX_NAMES_LISTED} more` : shown;
}

/** The name that was probably meant: it differs by letter case, separators, swapped letters or one slip. */
export function nearestName(name: string, known: readonly string[]): string | undefined {
  if (name.length > MAX_QUOTED_LENGTH) return undefined;
  const plain = (text: string): string => text.toLowerCase().replaceAll(/[-_ ]/g, "");
  const letters = (text: string): string => [...text].sort().join("");
  const typed = plain(name);
  const isSlip = (meant: string): boolean => {
    if (Math.abs(meant.length - typed.length) > 1 || meant.length < 3) return false;
    const edits = distance(typed, meant);
    return edits === 1 || (edits === 2 && letters(typed) === letters(meant));
  };
  return known.find((each) => plain(each) === typed) ?? known.find((each) => isSlip(plain(each)));
}
