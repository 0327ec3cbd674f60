import { NodeError } from "../errors/node-error.js";
import type { BuiltinName, ExpressionScope } from "../expression/scope.js";
import { listNames, quote } from "../graph/diagnostic.js";
import { INPUT_PORT, type PlanEdge } from "../graph/plan.js";
import { getOwn, isObject, type Json, type JsonObject, preview, setOwn } from "../values/json.js";
import { Signal, type Task } from "./scope.js";
import type { ExecutionState } from "./state.js";

export type SecretValues = ReadonlyMap<string, string>;

/** The execution as one node run sees it: what its expressions read, and what its wires bring. */
export class TaskView implements ExpressionScope {
  /** The node's own output, for the conditions of its edges. */
  output: Json = null;
  /** The edge whose condition is being evaluated. */
  edge: PlanEdge | undefined;
  error: Json = null;

  constructor(
    private readonly state: ExecutionState,
    private readonly task: Task,
    private readonly secrets: SecretValues,
    private readonly now: number,
    private readonly variables: JsonObject,
  ) {}

  node(id: string): Json {
    const node = this.state.plan.nodesById.get(id);
    if (node === this.task.node) return this.output;
    return (node && this.task.scope.tasks[node.slot]?.output) ?? null;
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
        const { id, workflowId, version, mode } = this.state.identity;
        return { id, workflowId, version, mode };
      }
      case "$now":
        return new Date(this.now).toISOString();
      case "$value":
        return this.edge ? this.carriedBy(this.edge, this.output) : null;
      case "$error":
        return this.error;
      default:
        return null;
    }
  }

  secret(name: string): string {
    const value = this.secrets.get(name);
    if (value !== undefined) return value;
    throw new NodeError("secret.missing", `There is no secret ${quote(name)}. Store it with the setSecret mutation.`);
  }

  input(): Json {
    if (this.task.node.written.type === "start") return this.state.input;
    const edges = this.inputEdges();
    const [first] = edges;
    if (first === undefined) return null;
    if (edges.every((edge) => edge.inputKey === first.inputKey)) return this.arrivedBy(first);
    const keyed: JsonObject = {};
    for (const edge of edges) setOwn(keyed, edge.inputKey, this.arrivedBy(edge));
    return keyed;
  }

  inputs(): Json[] {
    if (this.task.node.written.type === "start") return [this.state.input];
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

  private isActive(edge: PlanEdge): boolean {
    return this.task.scope.signals[edge.slot] === Signal.active;
  }

  private inputEdges(): PlanEdge[] {
    const { incoming } = this.task.node;
    return incoming.filter(
      (edge) => edge.carries !== "nothing" && edge.targetHandle === INPUT_PORT && this.isActive(edge),
    );
  }

  private arrivedBy(edge: PlanEdge): Json {
    return this.carriedBy(edge, this.task.scope.tasks[edge.source.slot]?.output ?? null);
  }

  private carriedBy(edge: PlanEdge, output: Json): Json {
    if (edge.carries === "trigger") return this.state.trigger;
    if (edge.carries !== "field" || output === null) return output;
    const value = isObject(output) ? getOwn(output, edge.sourceHandle) : undefined;
    if (value !== undefined) return value;
    const found = isObject(output) ? `has ${listNames(Object.keys(output)) || "no keys"}` : `is ${preview(output)}`;
    const problem = `Edge ${quote(edge.id)} carries the field ${quote(edge.sourceHandle)} of ${quote(edge.source.id)}`;
    throw new NodeError("expression.undefined", `${problem}, whose output ${found}.`);
  }
}
