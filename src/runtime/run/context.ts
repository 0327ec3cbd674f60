import type { Task } from "../../engine/scope.js";
import type { ExecutionState } from "../../engine/state.js";
import type { TaskView } from "../../engine/task-view.js";
import { NodeError } from "../../errors/node-error.js";
import type { Rounds } from "../../graph/container.js";
import { listNames, quote } from "../../graph/diagnostic.js";
import { jsonSchemaOf } from "../../graph/fields.js";
import type { Files } from "../../graph/files.js";
import type { HttpClient } from "../../graph/http-client.js";
import type { Knowledge } from "../../graph/knowledge.js";
import type { Models, ModelUsage } from "../../graph/models.js";
import type { Closable, NodeContext, NodeReads } from "../../graph/node-type.js";
import type { ToolSpec } from "../../graph/tools.js";
import type { Wait } from "../../graph/wait.js";
import { getOwn, type Json, type JsonObject, setOwn } from "../../values/json.js";
import type { Limits } from "../../values/limits.js";
import { formatPath } from "../../values/path.js";
import { traceparentOfChild } from "../observe/trace-context.js";
import { AttemptAbort } from "./abort.js";
import { Masker } from "./masker.js";
import type { Outlets } from "./outlets.js";
import { Speech } from "./speech.js";
import { isTest, type Surroundings, untilAvailable } from "./surroundings.js";

const MAX_LOG_LINES = 200;
const MAX_LOG_LINE_LENGTH = 2000;

/** Or an earlier result could be reused although what it was made from has changed. */
function undeclared(name: keyof NodeReads): NodeError {
  const mend = `Give its type "reads: () => ({ ${name}: true })".`;
  return new NodeError("node.error", `The node reads its ${name}, but its type doesn't declare that. ${mend}`);
}

/** What a node's `run` is given. It gathers what the node does beside returning its output. */
export class AttemptContext implements NodeContext<Record<string, unknown>> {
  ports: string[] | undefined;
  assigned: JsonObject | undefined;
  breaks: true | undefined;
  wakeAt = 0;
  wait: { wait: Wait; expiresMs: number | undefined } | undefined;
  rounds: Rounds | undefined;
  logs: string[] | undefined;
  /** The timeout's clock stands still while this is above 0. `onUntimed` hears of each change. */
  untimedWaits = 0;
  onUntimed: (() => void) | undefined;
  /** Undefined once the attempt is over. */
  outlets: Outlets | undefined;
  private speech: Speech | undefined;
  private updates: [name: string, change: (current: Json | undefined) => Json][] | undefined;
  private abortState: AttemptAbort | undefined;

  private readonly state: ExecutionState;

  constructor(
    readonly config: Record<string, unknown>,
    private readonly surroundings: Surroundings,
    private readonly task: Task,
    private readonly view: TaskView,
    /** Undefined while there is nothing to mask. */
    public masker: Masker | undefined,
  ) {
    this.state = surroundings.state;
    this.ports = task.node.branches && [];
    this.logs = task.logs && [...task.logs];
  }

  get http(): HttpClient {
    return this.surroundings.services.httpOf(this.tenant);
  }

  get files(): Files {
    const files = this.surroundings.services.filesOf(this.tenant);
    return {
      read: (file) => untilAvailable(this.cancellation, () => files.read(file)),
      write: (bytes, details) => {
        const masked = this.masker?.bytes(bytes) ?? bytes;
        return untilAvailable(this.cancellation, () => files.write(masked, details));
      },
    };
  }

  get models(): Models {
    return this.surroundings.services.modelsOf(this.tenant);
  }

  get knowledge(): Knowledge {
    const knowledge = this.surroundings.services.knowledgeOf(this.tenant);
    return { search: (query, signal) => untilAvailable(this.cancellation, () => knowledge.search(query, signal)) };
  }

  get limits(): Limits {
    return this.surroundings.services.limits;
  }

  get tenant(): string {
    return this.surroundings.tenant;
  }

  get workflowId(): string {
    return this.state.identity.workflowId;
  }

  get input(): Json {
    if (!this.task.node.reads.input) throw undeclared("input");
    return this.view.input();
  }

  get inputs(): Json[] {
    if (!this.task.node.reads.input) throw undeclared("input");
    return this.view.inputs();
  }

  get variables(): JsonObject {
    if (!this.task.node.reads.variables) throw undeclared("variables");
    return this.state.variables;
  }

  get executionId(): string {
    return this.state.identity.id;
  }

  get nodeId(): string {
    return this.task.node.id;
  }

  get attempt(): number {
    return this.task.attempts;
  }

  get startedAt(): number {
    return this.task.startedAt;
  }

  get idempotencyKey(): string {
    const { state, task } = this;
    // A run that began before a step back has no key in its record, which is a copy of the other execution's.
    return task.key ?? state.past?.keyOf(task) ?? `${state.identity.id}-${task.run}`;
  }

  get cancellation(): AttemptAbort {
    this.abortState ??= new AttemptAbort();
    return this.abortState;
  }

  get signal(): AbortSignal {
    return this.cancellation.signal;
  }

  isSet(field: string): boolean {
    return this.task.node.config.fields.some(({ name }) => name === field);
  }

  evaluate(...path: (string | number)[]): Json {
    return this.task.node.config.deferred.get(formatPath(path))?.(this.view) ?? null;
  }

  take(port: string): void {
    const { branches = [] } = this.task.node;
    if (this.ports === undefined || !branches.includes(port)) {
      throw new NodeError("node.error", `The node took ${quote(port)}, but its branches are [${listNames(branches)}].`);
    }
    if (!this.ports.includes(port)) this.ports.push(port);
  }

  assign(name: string, value: Json): void {
    this.assigned ??= {};
    setOwn(this.assigned, name, value);
  }

  update(name: string, change: (current: Json | undefined) => Json): void {
    this.updates ??= [];
    this.updates.push([name, change]);
  }

  /** Called as the record of its success is made, with nothing between that and the write. */
  applyUpdates(): void {
    for (const [name, change] of this.updates ?? []) {
      const own = this.assigned && getOwn(this.assigned, name);
      this.assign(name, change(own === undefined ? getOwn(this.state.variables, name) : own));
    }
  }

  stream(text: string): void {
    this.speech ??= new Speech(this.limits);
    const isFirst = !this.speech.hasBegun;
    const piece = this.speech.take(text, this.masker);
    if (piece !== "") this.outlets?.stream(this.task, piece, isFirst);
  }

  restartStream(): void {
    this.speech = undefined;
  }

  noteUsage(usage: ModelUsage): void {
    const [provider, model] = [usage.provider, usage.model].map((name) => this.masker?.text(name) ?? name);
    this.outlets?.noteUsage({ ...usage, provider, model } as ModelUsage);
  }

  async share<Thing extends Closable>(key: string, open: () => Promise<Thing>): Promise<Thing> {
    this.cancellation.throwIfAborted();
    if (this.outlets === undefined)
      throw new NodeError("node.error", "Only a node with side effects that is still running can share.");
    return this.outlets.share(key, open);
  }

  sleepUntil(time: number): void {
    if (Number.isNaN(new Date(time).getTime())) throw new NodeError("node.error", `${time} is not a time.`);
    this.wakeAt = Math.ceil(time);
  }

  waitFor(wait: Wait, expiresMs?: number): void {
    this.wait = { wait, expiresMs };
  }

  startChild(workflowId: string, input: Json): Promise<string> {
    const { state, tenant, parent, labels, services } = this.surroundings;
    const { id, mode } = state.identity;
    const { run, failures, node } = this.task;
    // Its end must look for this child, even if it comes before the record that names it.
    state.hasChildren = true;
    const request = {
      tenant,
      workflowId,
      input: this.mask(input),
      parent: { ancestors: [...(parent?.ancestors ?? []), id], run },
      labels,
      trigger: {
        type: "subworkflow",
        executionId: id,
        nodeId: node.id,
        isTest: mode !== "PRODUCTION" || isTest(state.trigger),
      },
      traceparent: traceparentOfChild(id, state.traceparent, this.task.scope.iteration),
      // A retry gets a new child; a repeat after a crash finds the old one.
      idempotencyKey: `${id}-${run}-${failures}`,
      basis: state.past?.childBasisOf(this.task),
    };
    return untilAvailable(this.cancellation, () => services.outside.startChild(request, this.cancellation));
  }

  async describeWorkflow(workflowId: string): Promise<ToolSpec> {
    const { tenant, services } = this.surroundings;
    const { document, inputs } = await untilAvailable(this.cancellation, () =>
      services.outside.planOf(tenant, workflowId),
    );
    return {
      name: document.name,
      description: document.description ?? document.name,
      parameters: jsonSchemaOf(inputs),
    };
  }

  enter(rounds: Rounds): void {
    if (!this.task.node.body) throw new NodeError("node.error", "Only a container can enter rounds.");
    this.rounds = rounds;
  }

  breakLoop(): void {
    this.breaks = true;
  }

  hide(secret: string): void {
    this.masker = new Masker([...(this.masker?.secrets ?? []), secret]);
  }

  mask(value: Json): Json {
    return this.masker ? this.masker.value(value) : value;
  }

  untimed<Value>(wait: Promise<Value>): Promise<Value> {
    this.untimedWaits += 1;
    this.onUntimed?.();
    return wait.finally(() => {
      this.untimedWaits -= 1;
      this.onUntimed?.();
    });
  }

  log(line: string): void {
    this.logs ??= [];
    // Masked before it is cut, or the cut could leave half a secret.
    if (this.logs.length < MAX_LOG_LINES)
      this.logs.push((this.masker?.text(line) ?? line).slice(0, MAX_LOG_LINE_LENGTH));
    else if (this.logs.length === MAX_LOG_LINES) this.logs.push(`(Only the first ${MAX_LOG_LINES} lines are kept.)`);
  }
}
