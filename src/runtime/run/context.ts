import type { Task } from "../../engine/scope.js";
import type { ExecutionState } from "../../engine/state.js";
import type { TaskView } from "../../engine/task-view.js";
import { NodeError } from "../../errors/node-error.js";
import { listNames, quote } from "../../graph/diagnostic.js";
import type { HttpClient } from "../../graph/http-client.js";
import type { NodeContext } from "../../graph/node-type.js";
import { type Json, type JsonObject, setOwn } from "../../values/json.js";
import { formatPath } from "../../values/path.js";
import { AttemptAbort } from "./abort.js";

const MAX_LOG_LINES = 200;
const MAX_LOG_LINE_LENGTH = 2000;

/** What a node's `run` is given. It gathers what the node does beside returning its output. */
export class AttemptContext implements NodeContext<Record<string, unknown>> {
  ports: string[] | undefined;
  assigned: JsonObject | undefined;
  wakeAt = 0;
  logs: string[] | undefined;
  private abortState: AttemptAbort | undefined;

  constructor(
    readonly config: Record<string, unknown>,
    private readonly state: ExecutionState,
    private readonly task: Task,
    private readonly view: TaskView,
    readonly http: HttpClient,
    private readonly mask: (text: string) => string,
  ) {
    this.ports = task.node.branches && [];
    this.logs = task.logs && [...task.logs];
  }

  get input(): Json {
    return this.view.input();
  }

  get inputs(): Json[] {
    return this.view.inputs();
  }

  get variables(): JsonObject {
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
    return `${this.state.identity.id}-${this.task.run}`;
  }

  get cancellation(): AttemptAbort {
    this.abortState ??= new AttemptAbort();
    return this.abortState;
  }

  get signal(): AbortSignal {
    return this.cancellation.signal;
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

  sleepUntil(time: number): void {
    if (Number.isNaN(new Date(time).getTime())) throw new NodeError("node.error", `${time} is not a time.`);
    this.wakeAt = Math.ceil(time);
  }

  log(line: string): void {
    this.logs ??= [];
    // Masked before it is cut, or the cut could leave half a secret.
    if (this.logs.length < MAX_LOG_LINES) this.logs.push(this.mask(line).slice(0, MAX_LOG_LINE_LENGTH));
    else if (this.logs.length === MAX_LOG_LINES) this.logs.push(`(Only the first ${MAX_LOG_LINES} lines are kept.)`);
  }
}
