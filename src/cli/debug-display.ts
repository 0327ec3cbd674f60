import type { Began, Finished } from "../engine/records.js";
import type { NamedBreakpoint } from "../engine/stepping.js";
import { quote } from "../graph/diagnostic.js";
import type { Wait } from "../graph/wait.js";
import type { Pause, Position } from "../runtime/debug/pauses.js";
import type { LocalSession } from "../runtime/local/local-session.js";
import type { Json } from "../values/json.js";
import { describeEnd, formatRounds } from "./progress.js";

const MAX_INLINE_LENGTH = 100;
const MAX_VALUE_LINES = 40;
const MAX_VALUE_LENGTH = 4000;
/** So many nodes are named after a move. `where` names more. */
const MAX_BRIEF_NODES = 8;
export const MAX_LISTED_NODES = 200;

export function labelOf({ nodeId, iteration }: Position): string {
  return nodeId + formatRounds(iteration);
}

/** JSON, on one line if it is short, and cut with a note if it is long. */
export function describeValue(value: Json, name?: string): string[] {
  const lead = name === undefined ? "" : `${name}: `;
  const compact = JSON.stringify(value);
  if (compact.length <= MAX_INLINE_LENGTH) return [lead + compact];
  const text = JSON.stringify(value, null, 2);
  const shown = text.slice(0, MAX_VALUE_LENGTH).split("\n", MAX_VALUE_LINES).join("\n");
  const lines = (lead + shown).split("\n");
  if (shown.length === text.length) return lines;
  const size = `${compact.length.toLocaleString("en-US")} characters of JSON`;
  return [...lines, `… cut: the value has ${size}. Print a part of it to see more.`];
}

export function describeBreakpoint({ nodeId, condition }: NamedBreakpoint): string {
  return condition ? `${nodeId} if ${condition}` : nodeId;
}

export function describeRun(nodeId: string, run: Began | Finished): string[] {
  const label = labelOf({ nodeId, iteration: run.iteration });
  if (run.kind === "began") return [`${label} has not finished.`, ...describeValue(run.input, "input")];
  const { status, skipReason, origin, ports, error, details, input, output } = run;
  if (status === "SKIPPED") return [`${label} was skipped (${skipReason}).`];
  const how = origin ? ` (${origin.toLowerCase()})` : "";
  const by = ports?.length ? `, and went on by ${ports.map(quote).join(", ")}` : "";
  return [
    `${label} ${status === "STOPPED" ? "was stopped" : status.toLowerCase()}${how}${by}.`,
    ...describeValue(input, "input"),
    ...(status === "SUCCEEDED" || ports ? describeValue(output, "output") : []),
    ...(error ? [`error: ${error.code}: ${error.message}`] : []),
    ...(details ? describeValue(details, "details") : []),
  ];
}

function listSome(names: string[], max: number): string {
  const more = names.length > max ? ` and ${(names.length - max).toLocaleString("en-US")} more` : "";
  return names.slice(0, max).join(", ") + more;
}

function describeCause({ reason, at, problem }: Pause): string[] {
  if (reason === "REQUESTED") return ["Paused by Ctrl-C."];
  if (reason !== "BREAKPOINT" || at === null) return [];
  return [`Paused at the breakpoint on ${labelOf(at)}${problem ? `, whose condition failed: ${problem}` : "."}`];
}

function describeWait(wait: Wait): string {
  if (wait.kind === "event") return `the event ${quote(wait.key)}`;
  return wait.kind === "child" ? "its sub-workflow" : "an answer";
}

/** Why the session is at rest, and what comes next. */
export function describePlace({ state, pause }: LocalSession, maxNodes = MAX_BRIEF_NODES): string[] {
  const { ended, agenda } = state;
  if (ended)
    return [describeEnd(ended), ...(ended.status === "SUCCEEDED" ? describeValue(ended.output, "output") : [])];

  const waits = [...agenda.outside.values()].map(
    ({ node, scope, wait }) => `${node.id}${formatRounds(scope.iteration)} for ${describeWait(wait as Wait)}`,
  );
  const sleeper = agenda.nextToWake();
  if (sleeper && !sleeper.wait) {
    const until = new Date(sleeper.wakeAt as number).toISOString();
    waits.push(`${sleeper.node.id}${formatRounds(sleeper.scope.iteration)} until ${until}`);
  }
  const next = pause?.nextNodes.map((node) => labelOf(node) + (node.isLive ? " (live call)" : "")) ?? [];
  return [
    ...(pause ? describeCause(pause) : []),
    ...(waits.length > 0 ? [`Waiting: ${listSome(waits, maxNodes)}`] : []),
    pause ? `Next: ${listSome(next, maxNodes)}` : "No node is next yet. Step or continue to wait on.",
  ];
}
