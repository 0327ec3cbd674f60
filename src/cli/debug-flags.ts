import { type FixedOutput, misfitOf } from "../engine/directions.js";
import { checkBreakpoints, type NamedBreakpoint } from "../engine/stepping.js";
import { StepgraphError } from "../errors/stepgraph-error.js";
import { quote } from "../graph/diagnostic.js";
import { nodeNamed } from "../graph/node-named.js";
import type { Plan } from "../graph/plan.js";
import { findWay, type Way } from "../runtime/debug/way.js";
import { exceededLimit } from "../values/extent.js";
import type { Limits } from "../values/limits.js";
import { readJsonText } from "./read-json.js";
import type { RunFlags } from "./run-setup.js";

export interface DebugFlags extends RunFlags {
  break?: string[];
  pin?: string[];
  entry?: string;
}

/** Reads and checks `NODE [if CONDITION]`. */
export function readBreakpoint(plan: Plan, text: string): NamedBreakpoint {
  const [, nodeId, condition] = /^(.*?\S)(?:\s+if\s+(.+))?$/s.exec(text.trim()) ?? [];
  if (nodeId === undefined) {
    throw new StepgraphError("BAD_USER_INPUT", `Write a breakpoint as NODE or NODE if CONDITION, not ${quote(text)}.`);
  }
  const breakpoint = { nodeId, condition };
  checkBreakpoints(plan, [breakpoint]);
  return breakpoint;
}

async function readPin(plan: Plan, text: string, limits: Limits): Promise<[number, FixedOutput]> {
  const [, place, json] = /^([^=]+)=(.+)$/s.exec(text) ?? [];
  if (place === undefined || json === undefined) {
    throw new StepgraphError("BAD_USER_INPUT", `Write --pin as NODE=JSON or NODE.PORT=JSON, not ${quote(text)}.`);
  }
  const [, nodeId = place, port] = (!plan.nodesById.has(place) && /^(.+)\.(.+)$/s.exec(place)) || [];
  const node = nodeNamed(plan, nodeId, "to pin");
  const output = await readJsonText(json, `--pin ${nodeId}`);
  const excess = exceededLimit(output, limits);
  if (excess !== undefined) throw new StepgraphError("LIMIT_EXCEEDED", `The pin of ${quote(nodeId)} ${excess}.`);
  const fixed = port === undefined ? { output } : { output, ports: [port] };
  const misfit = misfitOf(node, fixed);
  if (misfit) throw new StepgraphError("BAD_USER_INPUT", `The pin of ${quote(nodeId)} ${misfit}`);
  return [node.index, fixed];
}

/** What `--pin` and `--entry` say. */
export async function readDirections(plan: Plan, flags: DebugFlags, limits: Limits): Promise<Way> {
  const pins = Object.fromEntries(await Promise.all((flags.pin ?? []).map((text) => readPin(plan, text, limits))));
  return findWay(plan, { entryNodeId: flags.entry, pins, recordings: undefined, hasInput: true });
}
