import { hasEnded } from "../../engine/records.js";
import { StepgraphError } from "../../errors/stepgraph-error.js";
import type { ExecutionStore } from "../../store/executions.js";
import type { Ref } from "../../store/ids.js";
import { type Commit, type Hub, isLocal, type RemoteCommit, tenantTopic } from "../hub.js";
import type { Executions } from "../services/executions.js";
import { toLabels } from "../services/labels.js";
import type { Versions } from "../services/versions.js";
import type { Workflows } from "../services/workflows.js";
import { type ChangeFilter, type ExecutionChange, hasChanged, LIVE } from "./changes.js";
import {
  type ExecutionEvent,
  eventsOf,
  type InteractionRequested,
  type NodeExecuteAfter,
  type NodeOutputDelta,
} from "./events.js";
import type { History } from "./history.js";
import { Watch } from "./watch.js";
import { type Backlog, type Followed, MAX_EXECUTIONS_BEHIND, WorkflowBacklog } from "./workflow-backlog.js";

/** The subscribers that are up to date share one read of another instance's commits, if those have so many events at most. */
const MAX_SHARED_EVENTS = 1024;

type Filter<Event extends ExecutionEvent> = (event: ExecutionEvent) => event is Event;

const isAnyEvent = (_: ExecutionEvent): _ is ExecutionEvent => true;
const isNodeResult = (event: ExecutionEvent): event is NodeExecuteAfter => event.type === "NodeExecuteAfter";
const isReplyDelta = (event: ExecutionEvent): event is NodeOutputDelta =>
  event.type === "NodeOutputDelta" && event.isReply;

/**
 * Subscribers read the journal by cursor. A commit only wakes them, and saves the read for one that is up to date, so a
 * slow subscriber holds no events and delays no execution. `signal` ends a subscription whose iterator is never used.
 */
export class Subscriptions {
  private readonly sharedReads = new WeakMap<RemoteCommit, Promise<ExecutionEvent[]>>();

  constructor(
    private readonly store: ExecutionStore,
    private readonly hub: Hub,
    private readonly history: History,
    private readonly executions: Executions,
    private readonly workflows: Workflows,
    private readonly versions: Versions,
  ) {}

  /** Every event after `after`, stored ones first, until the execution ends. */
  executionEvents(ref: Ref, after: number, signal?: AbortSignal): Promise<AsyncIterableIterator<ExecutionEvent>> {
    return this.followExecution(ref, after, isAnyEvent, signal);
  }

  nodeResults(ref: Ref, after: number, signal?: AbortSignal): Promise<AsyncIterableIterator<NodeExecuteAfter>> {
    return this.followExecution(ref, after, isNodeResult, signal);
  }

  replyDeltas(ref: Ref, after: number, signal?: AbortSignal): Promise<AsyncIterableIterator<NodeOutputDelta>> {
    return this.followExecution(ref, after, isReplyDelta, signal);
  }

  /** From now on, those of all executions of a workflow; each execution's come in order. */
  async nodeResultsOfWorkflow(ref: Ref, signal?: AbortSignal): Promise<AsyncIterableIterator<NodeExecuteAfter>> {
    await this.workflows.get(ref);
    const { watch, behind } = await this.followMany({ tenant: ref.tenant, workflowId: ref.id }, signal);
    return watch.iterate(this.readWorkflow(watch, behind));
  }

  /** LIVE, and from then on the status changes and new questions of a tenant's executions; each one's come in order. */
  async executionChanges(
    tenant: string,
    filter: ChangeFilter,
    signal?: AbortSignal,
  ): Promise<AsyncIterableIterator<ExecutionChange>> {
    const labels = toLabels(filter.labels);
    const named = filter.workflowId ?? undefined;
    const workflowId = named === undefined ? undefined : (await this.workflows.getByIdOrKey(tenant, named)).id;
    const { watch, behind } = await this.followMany({ tenant, workflowId, labels }, signal);
    return watch.iterate(this.readChanges(watch, behind));
  }

  private async followMany(
    followed: Followed,
    signal?: AbortSignal,
  ): Promise<{ watch: Watch; behind: WorkflowBacklog }> {
    const behind = new WorkflowBacklog(followed, this.store);
    const watch = new Watch(this.hub, followed.workflowId ?? tenantTopic(followed.tenant), signal, (commit) => {
      behind.hear(commit);
      if (behind.size <= MAX_EXECUTIONS_BEHIND) return;
      behind.clear();
      watch.fail(
        new StepgraphError("LIMIT_EXCEEDED", `The subscriber fell ${MAX_EXECUTIONS_BEHIND} executions behind.`),
      );
    });
    await behind.takeStock().catch((error: unknown) => {
      watch.end();
      throw error;
    });
    return { watch, behind };
  }

  private async followExecution<Event extends ExecutionEvent>(
    ref: Ref,
    after: number,
    filter: Filter<Event>,
    signal: AbortSignal | undefined,
  ): Promise<AsyncIterableIterator<Event>> {
    if (!Number.isInteger(after) || after < 0) throw new StepgraphError("BAD_USER_INPUT", "`after` must be 0 or more.");
    // The watch begins before the read, so that no commit falls between the two.
    const watch = new Watch(this.hub, ref.id, signal);
    try {
      const execution = await this.executions.get(ref);
      return watch.iterate(this.readExecution(watch, { seq: after, execution }, filter));
    } catch (error) {
      watch.end();
      throw error;
    }
  }

  private async *readExecution<Event extends ExecutionEvent>(
    watch: Watch,
    { seq, execution }: Backlog,
    filter: Filter<Event>,
  ): AsyncGenerator<Event> {
    for (;;) {
      for await (const events of this.read({ seq, execution }, watch.latest)) {
        for (const event of events) if (filter(event)) yield event;
      }
      seq = Math.max(seq, execution.lastSeq);
      if (hasEnded(execution.status) || !(await watch.changed())) return;
      const read = watch.mustRead() ? await this.executions.get(execution) : undefined;
      for (const seen of [watch.latest?.execution, read])
        if (seen && seen.position > execution.position) execution = seen;
    }
  }

  private async *readWorkflow(watch: Watch, behind: WorkflowBacklog): AsyncGenerator<NodeExecuteAfter> {
    while (await watch.changed()) {
      if (watch.mustRead()) await behind.catchUp();
      while (behind.size > 0) {
        // Several at a time, so that their first reads share a statement.
        const readers = behind.take(100).map((backlog) => this.read(backlog, watch.latest));
        const firsts = await Promise.all(readers.map((reader) => reader.next()));
        for (const [index, reader] of readers.entries()) {
          for (let page = firsts[index]; page && !page.done; page = await reader.next()) {
            for (const event of page.value) if (isNodeResult(event)) yield event;
          }
        }
      }
    }
  }

  private async *readChanges(watch: Watch, behind: WorkflowBacklog): AsyncGenerator<ExecutionChange> {
    yield LIVE;
    while (await watch.changed()) {
      if (watch.mustRead()) await behind.catchUp();
      while (behind.size > 0) {
        const backlogs = behind.take(100);
        const questions = await Promise.all(backlogs.map((backlog) => this.readQuestions(backlog, watch.latest)));
        for (const [index, { execution, status }] of backlogs.entries()) {
          for (const asked of questions[index] ?? []) {
            yield { kind: "QUESTION", execution, interaction: await asked.interaction() };
          }
          if (hasChanged(status, execution)) yield { kind: "STATUS", execution, interaction: null };
        }
      }
    }
  }

  /** The journal is spared where the snapshot tells that none of them is open any more. */
  private async readQuestions(backlog: Backlog, latest: Commit | undefined): Promise<InteractionRequested[]> {
    const { status, hasQuestion } = backlog.execution;
    if (hasEnded(status) || hasQuestion === false) return [];
    const asked: InteractionRequested[] = [];
    for await (const events of this.read(backlog, latest)) {
      for (const event of events) if (event.type === "InteractionRequested") asked.push(event);
    }
    return asked;
  }

  private async *read({ seq, execution }: Backlog, latest: Commit | undefined): AsyncGenerator<ExecutionEvent[]> {
    if (execution.lastSeq <= seq) return;
    const commit = latest?.execution === execution && latest.from.seq <= seq ? latest : undefined;
    if (commit && isLocal(commit)) {
      yield eventsOf(commit, await this.versions.planOf(execution)).slice(seq - commit.from.seq);
    } else if (commit && execution.lastSeq - commit.from.seq <= MAX_SHARED_EVENTS) {
      const reading = this.sharedReads.get(commit) ?? this.readWhole(commit);
      this.sharedReads.set(commit, reading);
      yield (await reading).slice(seq - commit.from.seq);
    } else {
      yield* this.history.events(execution, seq);
    }
  }

  private async readWhole({ execution, from }: RemoteCommit): Promise<ExecutionEvent[]> {
    const all: ExecutionEvent[] = [];
    for await (const events of this.history.events(execution, from.seq)) all.push(...events);
    return all;
  }
}
