import type { Reference } from "../../expression/scope.js";
import { isLoop } from "../../graph/compile-bodies.js";
import { INPUT_PORT, type PlanEdge, type PlanNode } from "../../graph/plan.js";
import { isObject } from "../../values/json.js";
import { finishedRecord } from "../conclusion.js";
import { isFatal } from "../join.js";
import type { Occasion } from "../past.js";
import type { Finished, RoundEnded } from "../records.js";
import { isMomentary } from "../reuse/fingerprint.js";
import { type Loop, type Round, type Scope, Signal, type Task } from "../scope.js";
import type { ExecutionState } from "../state.js";
import { anyOf, type Doubt, either } from "./doubt.js";
import { VariableDoubts } from "./variables.js";

// A task whose result is unknown ends with null, by all its ports at once. So the scheduler goes on to all that could
// follow it, and whatever it skips even then is skipped for certain. These marks say what not to believe on the way.

interface Marks {
  /** Whether a branch leads to it. */
  reach?: Doubt;
  /** Whether the nodes before it succeed. */
  behind?: Doubt;
  /** Its output and ports. */
  result?: Doubt;
  /** For a container: anything in its rounds so far. */
  inside?: Doubt;
  /** For a loop: whether the rounds from this one on take place. */
  cut?: { from: number; doubt: Doubt };
  /** For a loop: this round stands for an unknown number of them, of which nothing is known. */
  blind?: { from: number; doubt: Doubt };
}

const NO_MARKS: Marks = {};

/** The task of a node that is in sight from a scope. */
export function taskInSight(from: Scope, node: PlanNode): Task | undefined {
  let scope = from;
  while (scope.body !== node.home && scope.round) scope = scope.round.loop.task.scope;
  return scope.body === node.home ? scope.tasks[node.slot] : undefined;
}

function roundsAround(scope: Scope): Round[] {
  const rounds: Round[] = [];
  for (let { round } = scope; round; round = round.loop.task.scope.round) rounds.push(round);
  return rounds;
}

/** Whether the run goes on after a failure in it. */
function survives({ entered, task }: Loop): boolean {
  return entered.onRoundError !== "fail" || task.node.written.onError !== "fail";
}

/** Keeps track of what a dry run doesn't know, and makes the records that carry it past such places. */
export class Doubts {
  private readonly marks = new WeakMap<Task, Marks>();
  private readonly variables: VariableDoubts;

  constructor(
    private readonly state: ExecutionState,
    isCustom: (node: PlanNode) => boolean,
  ) {
    this.variables = new VariableDoubts(state.plan, isCustom);
  }

  /** Call it first for each task. Gives the nodes on which it depends whether the task is reached. */
  arrive(task: Task): Doubt {
    const { node, scope } = task;
    const active = node.incoming.filter(({ slot }) => scope.signals[slot] === Signal.active);
    const isSure = node.written.join !== "all" && active.some((edge) => edge.starts && !this.ofEdge(scope, edge));
    const reach = either(this.ofRound(scope), isSure ? undefined : anyOf(active, (edge) => this.ofEdge(scope, edge)));
    const behind = anyOf(node.incoming, ({ source }) => {
      const { result, behind } = this.of(scope.tasks[source.slot]);
      return result ?? behind;
    });
    const marks = { reach, behind: either(behind, this.of(scope.round?.loop.task).behind) };
    if (marks.reach || marks.behind) this.marks.set(task, marks);
    return either(marks.reach, marks.behind);
  }

  /** Set in a round that stands for an unknown number of them. */
  ofBlindness(scope: Scope): Doubt {
    return anyOf(roundsAround(scope), ({ loop, index }) => {
      const { blind } = this.of(loop.task);
      return blind && index >= blind.from ? blind.doubt : undefined;
    });
  }

  /** About the values that the task reads as it begins: those of its fingerprint. */
  ofReads(task: Task): Doubt {
    const { node, scope } = task;
    const wired = anyOf(node.config.fields, ({ wires }) => anyOf(wires, (edge) => this.ofArrival(scope, edge)));
    // A block only hands its input on, to nodes that look for themselves.
    const takesInput = node.reads.input && (!node.body || isLoop(node));
    const declared = either(
      takesInput ? this.ofInput(task) : undefined,
      this.variables.ofReading(task, node.reads.variables ?? []),
    );
    return either(either(wired, declared), this.ofReferences(task, node.config.references));
  }

  /** About what a container reads on that occasion. */
  ofContainer(task: Task, occasion: "began" | "entered"): Doubt {
    const { config, laterReferences, type } = task.node;
    if (occasion === "began") return this.ofMoment(task, config.references, occasion);
    return type.container?.condition === undefined ? undefined : this.ofLater(task, laterReferences, occasion);
  }

  /** The node takes a time that nobody knows, so what runs beside it may come out in another order. */
  noteDelay({ node }: Task): void {
    this.variables.timing = either(this.variables.timing, [node]);
  }

  /** The loop's first round is to stand for all. */
  blindFromStart(task: Task, doubt: Doubt): void {
    this.mark(task, { blind: { from: 0, doubt }, inside: doubt });
    this.spread(task, doubt);
  }

  /** Ends a task whose result can't be known. */
  unknown(task: Task, doubt: Doubt, at: number): Finished {
    const { node } = task;
    this.mark(task, { result: doubt });
    this.spread(task, doubt);
    this.variables.noteUnknown(task, doubt);
    if (node.written.type === "break") this.mayBreak(task, doubt);
    return { ...finishedRecord(task, "SUCCEEDED", at), ports: [...new Set(node.outgoing.map(({ port }) => port))] };
  }

  /** Ends a task that has a result: with its own record, as far as that can be believed. */
  known(task: Task, record: Finished): Finished {
    const { node, scope } = task;
    const { reach, inside } = this.of(task);
    const conditions = anyOf(node.outgoing, ({ references }) => this.ofLater(task, references, "ended"));
    const handling = record.status === "FAILED" ? this.ofLater(task, node.laterReferences, "ended") : undefined;
    const doubt = either(either(conditions, handling), either(inside, this.ofBlindness(scope)));
    if (doubt) return this.unknown(task, doubt, record.at);
    // What a failure cuts off depends on how far the others have come.
    if (isFatal(record) && this.variables.timing) return { ...this.unknown(task, [node], record.at), ports: [] };
    if (record.assigned === undefined && !record.breaks) return record;

    const mayBeCutOff = (test: (loop: Loop) => boolean): Doubt =>
      anyOf(roundsAround(scope), ({ loop }) => (test(loop) ? this.of(loop.task).inside : undefined));
    if (isObject(record.assigned)) {
      this.variables.noteAssigned(task, Object.keys(record.assigned), either(reach, mayBeCutOff(survives)));
    }
    const isShaky = (loop: Loop): boolean => survives(loop) || loop.entered.concurrency > 1;
    const breaking = record.breaks && either(reach, mayBeCutOff(isShaky));
    if (!breaking) return record;
    this.mayBreak(task, breaking);
    return { ...record, breaks: undefined };
  }

  /** Ends a round: with the record that the scheduler made, as far as that can be believed. */
  roundEnded(record: RoundEnded): RoundEnded {
    const task = this.state.taskAt(record);
    const scope = task.loop?.open.get(record.index) as Scope;
    const { node } = task;
    const { cut } = this.of(task);
    const isBlind = this.ofBlindness(scope) !== undefined;
    const doubt = either(this.ofResult(task, scope), record.error && this.variables.timing);
    const { condition, ofParts } = node.type.container ?? {};
    const hasCondition = (condition ?? ofParts?.goesOn) !== undefined;
    if (!isBlind && !doubt && !(cut && hasCondition && record.more)) return record;

    const inside = either(doubt, either(this.of(task).inside, this.ofBlindness(scope)));
    this.mark(task, { inside });
    this.spread(task, inside);
    if (hasCondition && !isBlind) this.mark(task, { blind: { from: record.index + 1, doubt: doubt ?? cut?.doubt } });
    const more = !isBlind && !this.state.route?.endsAfterOneRound(node);
    return { ...record, output: null, more, error: undefined, fatal: undefined };
  }

  private of(task: Task | undefined): Marks {
    return (task && this.marks.get(task)) ?? NO_MARKS;
  }

  private mark(task: Task, marks: Marks): void {
    this.marks.set(task, { ...this.of(task), ...marks });
  }

  /** The containers around a task can't be known any better than it. */
  private spread({ scope }: Task, doubt: Doubt): void {
    this.variables.timing ??= doubt;
    for (const { loop } of roundsAround(scope))
      this.mark(loop.task, { inside: either(this.of(loop.task).inside, doubt) });
  }

  private mayBreak(task: Task, doubt: Doubt): void {
    this.spread(task, doubt);
    const loop = roundsAround(task.scope).find((round) => isLoop(round.loop.task.node))?.loop;
    if (loop && !this.of(loop.task).cut) this.mark(loop.task, { cut: { from: loop.opened, doubt } });
  }

  private ofRound({ round }: Scope): Doubt {
    if (round === undefined) return undefined;
    const { reach, cut, blind } = this.of(round.loop.task);
    return either(
      reach,
      anyOf([cut, blind], (each) => (each && round.index >= each.from ? each.doubt : undefined)),
    );
  }

  /** Whether an edge that the dry run took is really taken. */
  private ofEdge(scope: Scope, { source, condition }: PlanEdge): Doubt {
    const { reach, result } = this.of(scope.tasks[source.slot]);
    const chooses = condition || source.branches || source.expires || source.written.onError === "port";
    return chooses ? either(reach, result) : reach;
  }

  private ofOutput(task: Task | undefined): Doubt {
    const { reach, result } = this.of(task);
    return task?.gaveOutput ? either(result, reach) : undefined;
  }

  private ofArrival(scope: Scope, edge: PlanEdge): Doubt {
    if (edge.carries === "nothing" || scope.signals[edge.slot] !== Signal.active) return undefined;
    return either(this.ofOutput(scope.tasks[edge.source.slot]), this.ofEdge(scope, edge));
  }

  private ofInput({ node, scope }: Task): Doubt {
    const container = scope.round?.loop.task;
    if (node.incoming.length === 0) return container && !isLoop(container.node) ? this.ofInput(container) : undefined;
    return anyOf(node.incoming, (edge) => (edge.targetHandle === INPUT_PORT ? this.ofArrival(scope, edge) : undefined));
  }

  private ofReferences(task: Task, references: readonly Reference[], scope = task.scope): Doubt {
    return anyOf(references, (reference) => {
      if (reference.kind === "secret") return undefined;
      const { kind, name, path } = reference;
      if (kind === "node") {
        const node = this.state.plan.nodesById.get(name);
        return node && this.ofOutput(taskInSight(scope, node));
      }
      if (name === "$vars") return this.variables.ofReading(task, path.length === 0 || path.slice(0, 1));
      return name === "$input" || name === "$inputs" ? this.ofInput(task) : undefined;
    });
  }

  /** `$now` and `$execution` are known only where an earlier run is repeated. */
  private ofMoment(task: Task, references: readonly Reference[], occasion: Occasion): Doubt {
    return references.some(isMomentary) && !this.state.past?.momentOf(task, occasion) ? [task.node] : undefined;
  }

  private ofLater(task: Task, references: readonly Reference[], occasion: Occasion, scope = task.scope): Doubt {
    return either(this.ofReferences(task, references, scope), this.ofMoment(task, references, occasion));
  }

  /** About a round's result, and whether another round follows. */
  private ofResult(task: Task, scope: Scope): Doubt {
    const { node } = task;
    const field = node.type.container?.result;
    const furthest = this.state.route?.furthestIn(node);
    const isWritten = field !== undefined && node.config.deferred.has(field);
    const lasts = node.type.container?.ofParts ? scope.body.nodes : [...scope.body.lasts, ...scope.body.standIns];
    const givers = furthest ? [furthest] : isWritten ? [] : lasts;
    return either(
      anyOf(givers, ({ slot }) => this.ofOutput(scope.tasks[slot])),
      this.ofLater(task, node.laterReferences, (scope.round as Round).index, scope),
    );
  }
}
