import { StepgraphError } from "../../errors/stepgraph-error.js";
import { isLoop } from "../../graph/compile-bodies.js";
import { Diagnostics, listNames, quote } from "../../graph/diagnostic.js";
import { siteAt } from "../../graph/parse-at.js";
import type { Body, Plan, PlanNode } from "../../graph/plan.js";
import type { Site } from "../../graph/templates.js";
import type { Iteration } from "../records.js";
import type { Scope, Task } from "../scope.js";
import type { ExecutionState } from "../state.js";

const FIELD = /^(config|fallback)($|[.[])|^retry\.when$/;

/** A container around a spot. */
export interface Enclosure {
  container: PlanNode;
  /** The same container in the execution's plan; undefined if that has none in this place. */
  ran: PlanNode | undefined;
}

/** Where a template is tried. Its plan may be another version than the one that ran; nodes are matched by id. */
export interface Spot {
  plan: Plan;
  site: Site;
  /** The containers whose round it sees, outermost first. */
  enclosures: Enclosure[];
}

/** One round of an enclosure, as far as a state has it. */
export interface Level extends Enclosure {
  index: number;
  task: Task | undefined;
  /** Undefined unless the round is open. */
  scope: Scope | undefined;
}

export function spotAt(ranPlan: Plan, nodeId: string, field = "config", plan = ranPlan): Spot {
  const node = plan.nodesById.get(nodeId);
  if (node === undefined) {
    const hint = new Diagnostics().suggest(nodeId, plan.nodesById.keys());
    const version = plan === ranPlan ? "The execution's version" : "That version";
    throw new StepgraphError("BAD_USER_INPUT", `${version} has no node ${quote(nodeId)}.${hint}`);
  }
  if (!FIELD.test(field)) {
    const known = '"config", a path such as "config.output", "fallback" or "retry.when"';
    throw new StepgraphError("BAD_USER_INPUT", `The field ${quote(field)} holds no template. Give ${known}.`);
  }
  const site = siteAt(node, field);
  let body: Body | undefined = ranPlan.root;
  const enclosures = (site.round ? [...node.containers, node] : node.containers).map((container): Enclosure => {
    const ran = ranPlan.nodesById.get(container.id);
    const isSame = ran?.home === body && ran?.type.container?.round === container.type.container?.round;
    if (isSame) body = ran?.body;
    return { container, ran: isSame ? ran : undefined };
  });
  return { plan, site, enclosures };
}

/** The enclosures that have an index in an iteration. */
export function loopsOf({ enclosures }: Spot): Enclosure[] {
  return enclosures.filter(({ container }) => isLoop(container));
}

export function checkDepth(spot: Spot, iteration: Iteration): void {
  const loops = loopsOf(spot).map(({ container }) => container.id);
  if (iteration.length === loops.length && iteration.every((index) => Number.isInteger(index) && index >= 0)) return;
  const need =
    loops.length === 0
      ? "is in no loop, so its iteration must be empty"
      : `needs an iteration with one round, counted from 0, for each of ${listNames(loops)}`;
  const given = iteration.slice(0, 20).join(", ");
  throw new StepgraphError("BAD_USER_INPUT", `Node ${quote(spot.site.node.id)} ${need}, not [${given}].`);
}

export function levelsOf(state: ExecutionState, { enclosures }: Spot, iteration: Iteration): Level[] {
  let outer: Scope | undefined = state.root;
  let depth = 0;
  return enclosures.map(({ container, ran }): Level => {
    const index = isLoop(container) ? (iteration[depth++] as number) : 0;
    if (ran === undefined) return { container, ran, index, task: undefined, scope: undefined };
    const task: Task | undefined = outer?.tasks[ran.slot];
    outer = task?.loop?.open.get(index);
    return { container, ran, index, task, scope: outer };
  });
}

/** The execution's task for the node with that id, at the top level or in one of those rounds. */
export function findTask(state: ExecutionState, levels: Level[], id: string): Task | undefined {
  const node = state.plan.nodesById.get(id);
  if (node === undefined) return undefined;
  const scope = node.home === state.plan.root ? state.root : levels.find(({ ran }) => ran?.body === node.home)?.scope;
  return scope?.tasks[node.slot];
}

/** Refuses a round that its loop is known not to have. */
export function checkRange({ site }: Spot, levels: Level[]): void {
  for (const { container, index, task } of levels) {
    if (task?.loop === undefined || !isLoop(container)) continue;
    const { entered, opened } = task.loop;
    // A condition is evaluated once more than there are rounds.
    const extra = container === site.node && site.round === "before" ? 1 : 0;
    const bound = task.phase === "closing" ? opened : entered.maxRounds;
    const count = Array.isArray(entered.items) ? entered.items.length : bound + extra;
    if (index < count) continue;
    const range = count === 0 ? "it has none" : `its last is ${count - 1}`;
    throw new StepgraphError("BAD_USER_INPUT", `The loop ${quote(container.id)} has no round ${index}; ${range}.`);
  }
}

/** The nodes that can be named at a spot, nearest first. The enclosures, which stand for their rounds, are among them. */
export function nodesInSight({ site, enclosures }: Spot): PlanNode[] {
  const { node, round } = site;
  const seen = new Set(round === "after" ? node.body?.nodes.toReversed() : []);
  const containers = enclosures.map(({ container }) => container).reverse();
  for (const reader of new Set([node, ...containers])) {
    if (reader !== node || round) seen.add(reader);
    const queue = [reader];
    for (const { incoming } of queue) {
      for (const { source } of incoming) {
        if (!seen.has(source)) queue.push(source);
        seen.add(source);
      }
    }
  }
  return [...seen];
}
