import { NodeError } from "../errors/node-error.js";
import type { BuiltinName, ExpressionScope } from "../expression/scope.js";
import { givesName, isLoop } from "../graph/compile-bodies.js";
import { listNames, quote } from "../graph/diagnostic.js";
import { INPUT_PORT, type PlanEdge, type PlanNode } from "../graph/plan.js";
import { getOwn, isObject, type Json, type JsonObject, preview, setOwn } from "../values/json.js";
import type { Moment, Occasion } from "./past.js";
import { type Round, type Scope, Signal, type Task } from "./scope.js";
import type { ExecutionState } from "./state.js";

export type SecretValues = ReadonlyMap<string, string>;

export const NO_SECRETS: SecretValues = new Map();

export function readSecret(secrets: SecretValues, name: string): string {
  const value = secrets.get(name);
  if (value !== undefined) return value;
  throw new NodeError("secret.missing", `There is no secret ${quote(name)}. Store it with the setSecret mutation.`);
}

/** The execution as one node run sees it: what its expressions read, and what its wires bring. */
export class TaskView implements ExpressionScope {
  /** The node's own output, for the conditions of its edges. */
  output: Json = null;
  /** The edge whose condition is being evaluated. */
  edge: PlanEdge | undefined;
  error: Json = null;
  /** Where names are looked up. A container looks into one of its own rounds by changing these two. */
  scope: Scope;
  round: Round | undefined;
  occasion: Occasion = "began";

  constructor(
    private readonly state: ExecutionState,
    private readonly task: Task,
    private readonly secrets: SecretValues,
    private readonly now: number,
    private readonly variables: JsonObject,
  ) {
    this.scope = task.scope;
    this.round = task.scope.round;
  }

  node(id: string): Json {
    const node = this.state.plan.nodesById.get(id);
    if (node === undefined) return null;
    const round = node.body && this.findRound((container) => container === node);
    if (round) return { item: round.item, index: round.index, state: round.state };
    if (node === this.task.node) return this.output;
    let { scope } = this;
    while (scope.body !== node.home && scope.round) scope = scope.round.loop.task.scope;
    return scope.tasks[node.slot]?.output ?? null;
  }

  builtin(name: BuiltinName): Json {
    switch (name) {
      case "$input":
        return this.input();
      case "$inputs":
        return this.inputs();
      case "$vars":
        return this.variables;
      case "$trigger":
        return this.state.trigger;
      case "$execution": {
        const { id, workflowId, version, mode } = this.earlierMoment()?.identity ?? this.state.identity;
        return { id, workflowId, version, mode };
      }
      case "$now":
        return new Date(this.earlierMoment()?.at ?? this.now).toISOString();
      case "$value":
        return this.edge ? this.carriedBy(this.edge, this.output) : null;
      case "$error":
        return this.error;
      case "$item":
        return this.roundNamed(name)?.item ?? null;
      case "$state":
        return this.roundNamed(name)?.state ?? null;
      case "$index":
        return this.roundNamed(name)?.index ?? null;
    }
  }

  secret(name: string): string {
    return readSecret(this.secrets, name);
  }

  input(): Json {
    if (this.task.node.incoming.length === 0) return this.seedInput();
    const edges = this.inputEdges();
    const [first] = edges;
    if (first === undefined) return null;
    if (edges.every((edge) => edge.inputKey === first.inputKey)) return this.arrivedBy(first);
    const keyed: JsonObject = {};
    for (const edge of edges) setOwn(keyed, edge.inputKey, this.arrivedBy(edge));
    return keyed;
  }

  inputs(): Json[] {
    if (this.task.node.incoming.length === 0) return [this.seedInput()];
    return this.inputEdges().map((edge) => this.arrivedBy(edge));
  }

  /** The config with its wires and templates filled in, not yet converted or checked. */
  fillConfig(): JsonObject {
    const { constant, fields } = this.task.node.config;
    if (constant) return constant.filled;
    const config: JsonObject = {};
    for (const { name, wires, fill } of fields) {
      const wire = wires.length === 0 ? undefined : wires.find((edge) => this.isActive(edge));
      if (wire) setOwn(config, name, this.arrivedBy(wire));
      else if (fill) setOwn(config, name, fill(this));
    }
    return config;
  }

  /** What repeats an earlier run reads the time and the ids that it read then. */
  private earlierMoment(): Moment | undefined {
    return this.state.past?.momentOf(this.task, this.occasion);
  }

  private roundNamed(name: BuiltinName): Round | undefined {
    return this.findRound((container) => givesName(container, name));
  }

  /** The innermost round whose container passes the test. */
  private findRound(test: (container: PlanNode) => boolean): Round | undefined {
    let { round } = this;
    while (round && !test(round.loop.task.node)) round = round.loop.task.scope.round;
    return round;
  }

  /** What the first nodes of a scope get. A block that is no loop hands its own input on. */
  private seedInput(): Json {
    const { round } = this.task.scope;
    if (round === undefined) return this.state.input;
    const { task } = round.loop;
    if (!isLoop(task.node)) return new TaskView(this.state, task, this.secrets, this.now, this.variables).input();
    return task.node.type.container?.round === "item" ? round.item : round.state;
  }

  isActive(edge: PlanEdge): boolean {
    return this.task.scope.signals[edge.slot] === Signal.active;
  }

  private inputEdges(): PlanEdge[] {
    const { incoming } = this.task.node;
    return incoming.filter(
      (edge) => edge.carries !== "nothing" && edge.targetHandle === INPUT_PORT && this.isActive(edge),
    );
  }

  arrivedBy(edge: PlanEdge): Json {
    return this.carriedBy(edge, this.task.scope.tasks[edge.source.slot]?.output ?? null);
  }

  protected carriedBy(edge: PlanEdge, output: Json): Json {
    if (edge.carries === "trigger") return this.state.trigger;
    if (edge.carries !== "field" || output === null) return output;
    const value = isObject(output) ? getOwn(output, edge.sourceHandle) : undefined;
    if (value !== undefined) return value;
    const found = isObject(output) ? `has ${listNames(Object.keys(output)) || "no keys"}` : `is ${preview(output)}`;
    const problem = `Edge ${quote(edge.id)} carries the field ${quote(edge.sourceHandle)} of ${quote(edge.source.id)}`;
    throw new NodeError("expression.undefined", `${problem}, whose output ${found}.`);
  }
}
