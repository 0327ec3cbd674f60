import { createHash } from "node:crypto";
import { StepgraphError } from "../../errors/stepgraph-error.js";
import { quote } from "../../graph/diagnostic.js";
import { isId } from "../../store/ids.js";
import type { WorkflowRow } from "../../store/workflows.js";
import type { Json } from "../../values/json.js";

const PRINTABLE = /^[^\p{Cc}\p{Cs}]{1,255}$/u;

/** A text is an id or a key, never both, so that no key can stand in the way of another workflow's id. */
export function isWorkflowKey(text: string): boolean {
  return PRINTABLE.test(text) && !isId(text.toLowerCase());
}

export function checkWorkflowKey(key: string): void {
  if (isWorkflowKey(key)) return;
  const message = "A workflow's key needs 1 to 255 printable characters, and must not be shaped like an id (a UUID).";
  throw new StepgraphError("BAD_USER_INPUT", message);
}

export function fileDigestOf(document: Json): string {
  return createHash("sha256").update(JSON.stringify(document)).digest("base64url");
}

/** Whether loading that file under the workflow's key leaves it as it is. */
export function isLoaded({ loadedDigest, archivedAt }: WorkflowRow, digest: string): boolean {
  return loadedDigest === digest || archivedAt !== null;
}

export function keyIsTaken(key: string): StepgraphError {
  return new StepgraphError("CONFLICT", `Another workflow, perhaps an archived one, has the key ${quote(key)}.`);
}
