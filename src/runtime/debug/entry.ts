import type { Directions, FixedOutput } from "../../engine/directions.js";
import type { Iteration } from "../../engine/records.js";
import type { Recordings } from "../../engine/reuse/recordings.js";
import { needsFrom } from "../../engine/routes/entry.js";
import { StepgraphError } from "../../errors/stepgraph-error.js";
import { isLoop } from "../../graph/compile-bodies.js";
import { quote } from "../../graph/diagnostic.js";
import type { Plan, PlanNode } from "../../graph/plan.js";
import type { JsonObject } from "../../values/json.js";

export interface Sources {
  pins: Record<number, FixedOutput>;
  recordings: Recordings | undefined;
  /** Whether `start` has something to run on. */
  hasInput: boolean;
}

function firstRoundOf({ containers }: PlanNode): Iteration {
  return containers.filter(isLoop).map(() => 0);
}

async function recordedOutput(node: PlanNode, recordings: Recordings | undefined): Promise<FixedOutput | undefined> {
  const ending = recordings?.find(node.id, firstRoundOf(node))?.ending;
  if (ending === undefined || (ending.status !== "SUCCEEDED" && ending.ports === undefined)) return undefined;
  const { output, ports } = typeof ending.record === "function" ? await ending.record() : ending.record;
  return ports ? { output, ports } : { output };
}

/** The values from before an entry that the nodes after it read. Throws if one is nowhere to be had. */
export async function findGiven(plan: Plan, entry: PlanNode, sources: Sources): Promise<Directions["given"]> {
  const { pins, recordings, hasInput } = sources;
  const disabled = [...entry.containers, entry].find(({ written }) => written.disabled);
  if (disabled) throw new StepgraphError("BAD_USER_INPUT", `Node ${quote(disabled.id)} is disabled. Begin elsewhere.`);

  // A node that was skipped on the way to the entry is null there. On a branch that never got there, it is unknown.
  const passedBy = recordings?.summary.passedBy.has(entry.id) ? undefined : recordings?.summary.passedBy;
  const given: NonNullable<Directions["given"]> = {};
  const missing: string[] = [];
  for (const { node, reader, isUpstream } of needsFrom(plan, entry, ({ index }) => index in pins)) {
    const isAtHand = node.index in pins || (node.written.type === "start" && hasInput);
    if (!isAtHand && (node.written.disabled || passedBy?.has(node.id))) continue;
    const value = isAtHand ? null : await recordedOutput(node, recordings);
    if (value !== undefined) given[node.index] = value;
    else if (isUpstream) missing.push(`${quote(reader.id)} reads ${quote(node.id)}`);
  }
  if (missing.length === 0) return given;
  const problem = `To begin at ${quote(entry.id)}, values from before it are needed: ${missing.slice(0, 10).join(", ")}.`;
  throw new StepgraphError(
    "BAD_USER_INPUT",
    `${problem} Pin those nodes${recordings ? ": they gave no output in the earlier execution" : ""}.`,
  );
}

/** `$vars` as the earlier execution had them at the entry or, if it never got there, at its end. */
export function variablesAt(entry: PlanNode, recordings: Recordings): JsonObject {
  return recordings.find(entry.id, firstRoundOf(entry))?.variables ?? recordings.summary.variables;
}
