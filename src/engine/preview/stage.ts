import { NodeError } from "../../errors/node-error.js";
import type { BuiltinName, ExpressionScope } from "../../expression/scope.js";
import { givesName, isLoop } from "../../graph/compile-bodies.js";
import { quote } from "../../graph/diagnostic.js";
import { type Body, ERROR_PORT, INPUT_PORT, type PlanEdge, type PlanNode, TIMEOUT_PORT } from "../../graph/plan.js";
import { sizeOf } from "../../values/extent.js";
import type { Json, JsonObject } from "../../values/json.js";
import { decide, skipReasonOf } from "../join.js";
import type { Entered, Iteration } from "../records.js";
import { Loop, Scope, Signal, Task } from "../scope.js";
import { ExecutionState } from "../state.js";
import { NO_SECRETS, TaskView } from "../task-view.js";
import { findTask, type Level, levelsOf, nodesInSight, type Spot } from "./spot.js";

const NODE_WEIGHT = 200;

/** A view asks a loop only for its container. */
const NO_ENTRY = { more: false, state: null } as Entered;

export interface StageOptions {
  /** `$now` for a node that has not begun. Unset, it is the time of each evaluation. */
  at?: number;
  /** The ports that a finished task took. Without it, only the ports that were wired can be told. */
  portsOf?(task: Task): readonly string[] | undefined;
  /** Values for those of `notRunAt` that have one from elsewhere, by node id. */
  borrowed?: ReadonlyMap<string, Json>;
}

function isNotRun(task: Task | undefined): boolean {
  return task !== undefined && task.cause !== Signal.active && skipReasonOf(task.cause) === "UPSTREAM_NOT_RUN";
}

function isInputEdge({ carries, targetHandle }: PlanEdge): boolean {
  return carries !== "nothing" && targetHandle === INPUT_PORT;
}

/** The nodes in sight that were skipped as UPSTREAM_NOT_RUN, or are in a container that was. */
export function notRunAt(state: ExecutionState, spot: Spot, iteration: Iteration): [id: string, Iteration][] {
  const levels = levelsOf(state, spot, iteration);
  const around = new Set(levels.map(({ container }) => container));
  return nodesInSight(spot)
    .filter((node) => !around.has(node))
    .filter((node) => [node, ...node.containers].some(({ id }) => isNotRun(findTask(state, levels, id))))
    .map((node) => [node.id, iteration.slice(0, node.containers.filter(isLoop).length)]);
}

/** Why a node has no value. One that a run would read as null, such as one on another branch, has one. */
function lackOf(state: ExecutionState, id: string, task: Task | undefined): string | undefined {
  if (!state.plan.nodesById.has(id)) return `the execution ran version ${state.identity.version}, which lacks it`;
  if (task === undefined || task.phase !== "done") return task?.run ? "it has not finished" : "it has not run";
  if (task.gaveOutput) return undefined;
  if (task.cause === Signal.active) return "it failed or was stopped";
  return task.cause >= Signal.ended ? "it was skipped after a failure or a stop" : undefined;
}

/** What a round is given, if that is known. One that is not open is a `for_each`'s, or the next of a `while_loop`. */
function givenTo({ container, index, task, scope }: Level): { item: Json; state: Json } | undefined {
  if (scope?.round) return scope.round;
  if (!isLoop(container)) return { item: null, state: null };
  const loop = task?.loop;
  if (loop === undefined) return undefined;
  const { items } = loop.entered;
  if (Array.isArray(items)) return index < items.length ? { item: items[index] as Json, state: null } : undefined;
  return index === loop.opened && loop.open.size === 0 ? { item: null, state: loop.state } : undefined;
}

/**
 * A copy of what a spot can read, set up in the spot's own plan so that a `TaskView` reads it as a run would.
 * It shares values with the state that it was made from, and nothing that changes.
 */
export class Stage {
  /** Nearest first. */
  readonly nodes: PlanNode[];
  /** Roughly the memory that it holds, in characters of JSON. */
  weight: number;
  private readonly copy: ExecutionState;
  private readonly scopes = new Map<Body, Scope>();
  private readonly variables: JsonObject;
  private readonly at: number | undefined;
  private readonly lastAt: number;
  /** Why a node has no value, or for an enclosure why its round has none. */
  private readonly lacks = new Map<PlanNode, string>();
  /** Why it can't be told what arrives at a node. */
  private readonly inputLacks = new Map<PlanNode, string>();

  constructor(
    state: ExecutionState,
    readonly spot: Spot,
    readonly iteration: Iteration,
    options: StageOptions = {},
  ) {
    const { node, round } = spot.site;
    const levels = levelsOf(state, spot, iteration);
    const own = round ? undefined : findTask(state, levels, node.id);
    this.variables = own?.variables ?? state.variables;
    this.at = own?.run ? own.startedAt : (options.at ?? state.ended?.at);
    this.lastAt = state.last?.at ?? 0;
    this.copy = new ExecutionState(spot.plan, state.identity);
    this.copy.input = state.input;
    this.copy.trigger = state.trigger;
    this.weight = sizeOf(state.input) + sizeOf(state.trigger) + sizeOf(this.variables);
    this.nodes = nodesInSight(spot);

    this.scopes.set(spot.plan.root, this.copy.root);
    for (const level of levels) this.openRound(level);
    const around = new Set(levels.map(({ container }) => container));
    for (const each of this.nodes) {
      if (around.has(each)) continue;
      const task = findTask(state, levels, each.id);
      const borrowed = options.borrowed?.get(each.id);
      const lack = borrowed === undefined ? lackOf(state, each.id, task) : undefined;
      if (lack) this.lacks.set(each, `${quote(each.id)} has no value here: ${lack}.`);
      const output = borrowed ?? task?.output ?? null;
      Object.assign(this.taskOf(each), { output, gaveOutput: borrowed !== undefined || task?.gaveOutput === true });
      this.weight += NODE_WEIGHT + sizeOf(output);
    }
    for (const reader of new Set([...around, node])) this.wire(reader, (id) => findTask(state, levels, id), options);
  }

  /** A name without a value throws `expression.undefined`. */
  scope(secret: (name: string) => string, now: number): ExpressionScope {
    const { node, round } = this.spot.site;
    const view = this.viewOf(node, now);
    if (round) {
      const inner = this.scopes.get(node.body as Body) as Scope;
      view.round = inner.round;
      if (round === "after") view.scope = inner;
    }
    const refuse = (lack: string | undefined): void => {
      if (lack !== undefined) throw new NodeError("expression.undefined", lack);
    };
    return {
      node: (id) => {
        refuse(this.lacks.get(this.spot.plan.nodesById.get(id) as PlanNode));
        return view.node(id);
      },
      builtin: (name) => {
        const lack = this.lackOfBuiltin(name);
        refuse(lack && `${name} is not known. ${lack}`);
        return view.builtin(name);
      },
      secret,
    };
  }

  private viewOf(node: PlanNode, now: number): TaskView {
    return new TaskView(this.copy, this.taskOf(node), NO_SECRETS, this.at ?? now, this.variables);
  }

  private taskOf(node: PlanNode): Task {
    const scope = this.scopes.get(node.home) as Scope;
    scope.tasks[node.slot] ??= new Task(scope, node);
    return scope.tasks[node.slot] as Task;
  }

  private openRound(level: Level): void {
    const { container, index, ran, task } = level;
    const given = givenTo(level);
    const { item = null, state = null } = given ?? {};
    const loop = new Loop(this.taskOf(container), NO_ENTRY);
    const outer = loop.task.scope.iteration;
    const body = container.body as Body;
    this.scopes.set(body, new Scope(body, isLoop(container) ? [...outer, index] : outer, { loop, index, item, state }));
    this.weight += sizeOf(item) + sizeOf(state);
    if (given) return;
    const isOver = task?.gaveOutput || index < (task?.loop?.opened ?? 0);
    const why = !ran ? "is not in the version that ran" : isOver ? "has ended" : "has not begun";
    this.lacks.set(container, `Round ${index} of ${quote(container.id)} ${why}.`);
  }

  /** Sets the signals of the edges into a node. */
  private wire(node: PlanNode, find: (id: string) => Task | undefined, options: StageOptions): void {
    const { scope } = this.taskOf(node);
    const took = (id: string, port: string): boolean => {
      const task = find(id);
      if (options.borrowed?.has(id)) return port !== ERROR_PORT && port !== TIMEOUT_PORT;
      if (!task?.gaveOutput) return false;
      const isActive = (edge: PlanEdge): boolean => task.scope.signals[edge.slot] === Signal.active;
      const wired = (edge: PlanEdge): boolean => edge.port === port && isActive(edge);
      return options.portsOf?.(task)?.includes(port) ?? task.node.outgoing.some(wired);
    };
    const own = find(node.id);
    const recorded = new Map(own?.node.incoming.map((edge) => [JSON.stringify(edge.written), edge]));

    for (const edge of node.incoming) {
      const { source } = edge;
      const lack = this.lacks.get(source);
      if (lack && isInputEdge(edge) && !this.inputLacks.has(node)) this.inputLacks.set(node, lack);
      const same = options.borrowed?.has(source.id) ? undefined : recorded.get(JSON.stringify(edge.written));
      const isActive = same
        ? own?.scope.signals[same.slot] === Signal.active
        : took(source.id, edge.port) && this.holds(edge);
      scope.signals[edge.slot] = isActive ? Signal.active : Signal.notTaken;
    }

    const inputs = node.incoming.filter(isInputEdge);
    const hasInput = inputs.some((edge) => scope.signals[edge.slot] === Signal.active);
    if (hasInput || inputs.length === 0 || own?.run || decide(scope, node) === Signal.active) return;
    // It is skipped, so it is shown what would have arrived had its branch been taken.
    const usable = inputs.filter(({ source, port }) => {
      const isSameKind = [ERROR_PORT, TIMEOUT_PORT].every((odd) => took(source.id, odd) === (port === odd));
      return isSameKind && this.taskOf(source).gaveOutput;
    });
    for (const edge of usable) scope.signals[edge.slot] = Signal.active;
    if (usable.length > 0 || this.inputLacks.has(node)) return;
    this.inputLacks.set(node, `Nothing arrived at ${quote(node.id)}, so it does not run.`);
  }

  /** Evaluates the condition of an edge that the execution did not have. */
  private holds(edge: PlanEdge): boolean {
    if (edge.condition === undefined) return true;
    const view = this.viewOf(edge.source, this.lastAt);
    view.output = this.taskOf(edge.source).output;
    view.edge = edge;
    try {
      return Boolean(edge.condition(view));
    } catch (error) {
      if (!(error instanceof NodeError)) throw error;
      this.inputLacks.set(edge.target, `The condition of edge ${quote(edge.id)} fails. ${error.message}`);
      return false;
    }
  }

  private lackOfBuiltin(name: BuiltinName): string | undefined {
    if (name === "$input" || name === "$inputs") return this.lackOfInput(this.spot.site.node);
    if (name === "$error") return "It has a value only while a failure is being handled.";
    const giver = this.spot.enclosures.findLast(({ container }) => name !== "$index" && givesName(container, name));
    return giver && this.lacks.get(giver.container);
  }

  private lackOfInput(node: PlanNode): string | undefined {
    if (node.incoming.length > 0) return this.inputLacks.get(node);
    const container = node.containers.at(-1);
    if (container) return isLoop(container) ? this.lacks.get(container) : this.lackOfInput(container);
    return node.written.type === "start" ? undefined : `No edge leads to ${quote(node.id)}.`;
  }
}
