import type { Directions, FixedOutput } from "../engine/directions.js";
import { checkBreakpoints, type NamedBreakpoint } from "../engine/stepping.js";
import { StepgraphError } from "../errors/stepgraph-error.js";
import { quote } from "../graph/diagnostic.js";
import { nodeNamed } from "../graph/node-named.js";
import type { Plan, PlanNode } from "../graph/plan.js";
import { findGiven } from "../runtime/debug/entry.js";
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
  const [, nodeId, json] = /^([^=]+)=(.+)$/s.exec(text) ?? [];
  if (nodeId === undefined || json === undefined) {
    throw new StepgraphError("BAD_USER_INPUT", `Write --pin as NODE=JSON, not ${quote(text)}.`);
  }
  const node = nodeNamed(plan, nodeId, "to pin");
  if (node.branches) {
    throw new StepgraphError("BAD_USER_INPUT", `Node ${quote(nodeId)} branches. Pin the nodes that it reads instead.`);
  }
  const output = await readJsonText(json, `--pin ${nodeId}`);
  const excess = exceededLimit(output, limits);
  if (excess !== undefined) throw new StepgraphError("LIMIT_EXCEEDED", `The pin of ${quote(nodeId)} ${excess}.`);
  return [node.index, { output }];
}

/** What `--pin` and `--entry` say. `runsStart` is false where the input needn't suit `start`. */
export async function readDirections(
  plan: Plan,
  flags: DebugFlags,
  limits: Limits,
): Promise<{ directions: Directions; runsStart: boolean }> {
  const pins = Object.fromEntries(await Promise.all((flags.pin ?? []).map((text) => readPin(plan, text, limits))));
  const start = plan.root.seeds[0] as PlanNode;
  if (flags.entry === undefined) return { directions: { pins }, runsStart: !pins[start.index] };

  const entry = nodeNamed(plan, flags.entry, "to begin at");
  // The way to a node leads through the containers around it.
  for (const { index } of entry.containers) delete pins[index];
  const given = await findGiven(plan, entry, { pins, recordings: undefined, hasInput: true });
  const runsStart = !pins[start.index] && (entry === start || given?.[start.index] === null);
  return { directions: { pins, entry: entry.index, given }, runsStart };
}
