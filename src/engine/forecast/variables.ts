import { isTemplate } from "../../expression/template.js";
import type { Plan, PlanNode } from "../../graph/plan.js";
import { isObject } from "../../values/json.js";
import type { Task } from "../scope.js";
import { anyOf, type Doubt, either } from "./doubt.js";
import { type NodeSet, Order, setOf } from "./order.js";

/** True for any variable. */
export type Names = readonly string[] | true;

function namesWrittenBy({ written, config }: PlanNode): Names {
  const { assign } = written.config;
  if (!Array.isArray(assign) || config.fields.some(({ wires }) => wires.length > 0)) return true;
  const names = assign.map((each) => (isObject(each) ? each.name : undefined));
  return names.every((name) => typeof name === "string" && !isTemplate(name)) ? (names as string[]) : true;
}

/** A loop that evaluates the end of a round counts as being in it. */
function overlappingLoopAround({ scope, loop: own }: Task): PlanNode | undefined {
  let outermost: PlanNode | undefined;
  for (let loop = own ?? scope.round?.loop; loop; loop = loop.task.scope.round?.loop) {
    if (loop.entered.concurrency > 1) outermost = loop.task.node;
  }
  return outermost;
}

/** Which variables a dry run can't vouch for: those set from unknown values, and those that branches race for. */
export class VariableDoubts {
  /** Set from the first node on that takes an unknown time. Until then, things happen in the real run's order. */
  timing: Doubt;
  private readonly byName = new Map<string, Doubt>();
  private ofAll: Doubt;
  private readonly writers = new Map<PlanNode, Names>();
  private readonly writerSets = new Map<string | true, NodeSet>();
  private readonly races = new Map<string, boolean>();
  private order: Order | undefined;

  constructor(
    private readonly plan: Plan,
    isCustom: (node: PlanNode) => boolean,
  ) {
    for (const node of plan.nodes) {
      // A type of the host's own doesn't declare what it assigns.
      if (isCustom(node)) this.writers.set(node, true);
      else if (node.written.type === "variable") this.writers.set(node, namesWrittenBy(node));
    }
  }

  ofReading(task: Task, names: Names): Doubt {
    if (names === true)
      return either(
        either(
          this.ofAll,
          anyOf(this.byName.values(), (doubt) => doubt),
        ),
        this.ofRace(task, true),
      );
    return anyOf(names, (name) => either(either(this.ofAll, this.byName.get(name)), this.ofRace(task, name)));
  }

  /** Without a doubt, the values are known again. */
  noteAssigned(task: Task, names: readonly string[], doubt: Doubt): void {
    for (const name of names) this.byName.set(name, either(doubt, this.ofRace(task, name)));
  }

  /** For a task whose result is unknown. */
  noteUnknown({ node }: Task, doubt: Doubt): void {
    const names = this.writers.get(node) ?? [];
    if (names === true) this.ofAll = either(this.ofAll, doubt);
    else for (const name of names) this.byName.set(name, either(this.byName.get(name), doubt));
  }

  private ofRace(task: Task, name: string | true): Doubt {
    if (this.timing === undefined) return undefined;
    const overlapping = overlappingLoopAround(task);
    const key = `${task.node.index}/${overlapping?.index}${name === true ? "" : `/${name}`}`;
    let isRace = this.races.get(key);
    if (isRace === undefined) {
      this.order ??= new Order(this.plan);
      isRace = this.order.mayRace(task.node, this.writersOf(name), overlapping);
      this.races.set(key, isRace);
    }
    return isRace ? this.timing : undefined;
  }

  private writersOf(name: string | true): NodeSet {
    let set = this.writerSets.get(name);
    if (set === undefined) {
      const writing = [...this.writers].filter(([, names]) => name === true || names === true || names.includes(name));
      set = setOf(writing.map(([node]) => node));
      this.writerSets.set(name, set);
    }
    return set;
  }
}
