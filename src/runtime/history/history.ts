import { activeEdgeTest } from "../../engine/join.js";
import {
  assignedBy,
  type Ended,
  type ExecutionFailure,
  hasEnded,
  type Paused,
  type Started,
} from "../../engine/records.js";
import { type ModelTotal, sumUsage } from "../../engine/usage.js";
import type { Usage } from "../../graph/models.js";
import type { Plan, PlanNode } from "../../graph/plan.js";
import type { Execution } from "../../store/executions.js";
import type { Ref } from "../../store/ids.js";
import type { Entry } from "../../store/journal/codec.js";
import { inline, type Packed } from "../../store/journal/packed.js";
import { afterSeq, type JournalReader } from "../../store/journal/reader.js";
import { NODE_TAG, USAGE_TAG, VARIABLE_TAG } from "../../store/journal/tags.js";
import type { Unpacker } from "../../store/journal/unpacker.js";
import type { Json, JsonObject } from "../../values/json.js";
import { type Pause, pauseOf } from "../debug/pauses.js";
import { type Page, readPage } from "../services/page.js";
import type { Versions } from "../services/versions.js";
import { type ExecutionEvent, toEvents } from "./events.js";
import type { NodeRun, Unpack } from "./node-run.js";
import { type NodeRunFilter, toRunQuery } from "./run-filter.js";
import { RunFinder } from "./run-finder.js";

export const EDGE_STATUSES = ["WAITING", "ACTIVE", "SKIPPED"] as const;

export interface EdgeState {
  edgeId: string;
  status: (typeof EDGE_STATUSES)[number];
}

export type ExecutionUsage = Usage & { calls: number; models: ModelTotal[] };

/** Answers questions about an execution, as of its snapshot, from as little of its journal as they need. */
export class History {
  constructor(
    private readonly journal: JournalReader,
    private readonly values: Unpacker,
    private readonly versions: Versions,
  ) {}

  async input(execution: Execution): Promise<Json> {
    const record = await this.first(execution);
    return record ? this.values.unpack(execution, record.input) : null;
  }

  async trigger(execution: Ref): Promise<Json> {
    const record = await this.first(execution);
    return record ? this.values.unpack(execution, record.trigger) : null;
  }

  /** What each node at the top level gave, by id. */
  async outputs(execution: Execution): Promise<[nodeId: string, output: Json][]> {
    const [plan, entries] = await this.latest(execution, NODE_TAG);
    const outputs = entries.flatMap(({ record }) => {
      const node = record.kind === "finished" && record.status === "SUCCEEDED" ? plan.nodes[record.node] : undefined;
      return record.kind === "finished" && node?.home === plan.root ? [{ id: node.id, packed: record.output }] : [];
    });
    return Promise.all(outputs.map(async ({ id, packed }) => [id, await this.values.unpack(execution, packed)]));
  }

  output(execution: Execution): Json | Promise<Json> {
    if (execution.status !== "SUCCEEDED") return null;
    if (execution.last?.kind === "ended") return execution.last.output;
    return this.last(execution).then((last) =>
      last?.kind === "ended" ? this.values.unpack(execution, last.output) : null,
    );
  }

  error(execution: Execution): ExecutionFailure | null | Promise<ExecutionFailure | null> {
    if (!hasEnded(execution.status) || execution.status === "SUCCEEDED") return null;
    if (execution.last?.kind === "ended") return execution.last.error ?? null;
    return this.last(execution).then((last) => (last?.kind === "ended" && last.error) || null);
  }

  /** Where a debug session is at rest; undefined unless it could take a step. */
  async pause(execution: Execution): Promise<Pause | undefined> {
    if (execution.status !== "PAUSED" && execution.status !== "WAITING") return undefined;
    const [plan, last] = await Promise.all([this.versions.planOf(execution), execution.last ?? this.last(execution)]);
    return last?.kind === "paused" && last.next.length > 0 ? pauseOf(last, plan) : undefined;
  }

  async variables(execution: Execution): Promise<JsonObject> {
    const [plan, entries] = await this.latest(execution, VARIABLE_TAG);
    const assignments = entries.flatMap(({ record }) => [assignedBy(record)].filter((packed) => packed !== undefined));
    const changes = await Promise.all(
      lastAssignments(assignments).map((packed) => this.values.unpack(execution, packed)),
    );
    return Object.fromEntries(
      [plan.document.variables, ...changes].flatMap((each) => Object.entries(each as JsonObject)),
    );
  }

  async usage(execution: Execution): Promise<ExecutionUsage> {
    const entries = await this.journal.latest(execution, USAGE_TAG);
    const models = entries.map(({ record }) => record).findLast((record) => record.kind === "used")?.totals ?? [];
    return { ...sumUsage(models), models };
  }

  async edgeStates(execution: Execution): Promise<EdgeState[]> {
    const [plan, entries] = await this.latest(execution, NODE_TAG);
    const states = plan.edges.map((edge): EdgeState => ({ edgeId: edge.id, status: "WAITING" }));
    for (const { record } of entries) {
      if (record.kind !== "finished" && record.kind !== "began") continue;
      // In a loop, an edge shows the last round that its source was in.
      const isActive = record.kind === "finished" ? activeEdgeTest(record) : undefined;
      for (const edge of (plan.nodes[record.node] as PlanNode).outgoing) {
        (states[edge.index] as EdgeState).status = !isActive ? "WAITING" : isActive(edge) ? "ACTIVE" : "SKIPPED";
      }
    }
    return states.filter((_, index) => !plan.edges[index]?.source.part);
  }

  /** In the order in which they began or were skipped. */
  nodeRuns(execution: Execution, filter: NodeRunFilter): Promise<Page<NodeRun>> {
    return readPage<NodeRun>(filter, {
      kind: "nodeRun",
      keyOf: ({ seq }) => String(seq),
      isKey: (key) => /^\d{1,9}$/.test(key),
      read: (limit, key) => this.readNodeRuns(execution, filter, Number(key ?? 0), limit),
    });
  }

  /** The runs of its `reply` nodes that began after that event and succeeded, in order. */
  async replies(execution: Execution, after: number): Promise<NodeRun[]> {
    const finder = await this.finderOf(execution);
    const nodes = finder.plan.nodes.filter(({ type }) => type.isReply).map(({ index }) => index);
    if (nodes.length === 0) return [];
    const found = await finder.find(
      { nodes, isAt: ({ node }) => nodes.includes(node), status: ["SUCCEEDED"] },
      after,
      Infinity,
    );
    return found.map(({ run }) => run);
  }

  /** The stored events after `seq`, some at a time. */
  async *events(execution: Execution, seq: number): AsyncGenerator<ExecutionEvent[]> {
    const plan = await this.versions.planOf(execution);
    for await (const entries of this.journal.scan(execution, afterSeq(seq))) {
      yield toEvents(entries, execution, plan, this.unpackerOf(execution));
    }
  }

  async finderOf(execution: Execution): Promise<RunFinder> {
    return new RunFinder(this.journal, execution, await this.versions.planOf(execution), this.unpackerOf(execution));
  }

  /** Its input and output as they are stored. */
  async storedEnds(execution: Execution): Promise<{ input: Packed; output: Packed }> {
    const hasOutput = execution.status === "SUCCEEDED";
    const [first, last] = await Promise.all([this.first(execution), hasOutput ? this.last(execution) : undefined]);
    return { input: first?.input ?? inline(null), output: last?.kind === "ended" ? last.output : inline(null) };
  }

  unpackerOf({ tenant, id }: Execution): Unpack {
    return (packed) => this.values.unpack({ tenant, id }, packed);
  }

  private async readNodeRuns(
    execution: Execution,
    filter: NodeRunFilter,
    seq: number,
    limit: number,
  ): Promise<NodeRun[]> {
    const finder = await this.finderOf(execution);
    const query = toRunQuery(filter, finder.plan);
    return query ? (await finder.find(query, seq, limit)).map(({ run }) => run) : [];
  }

  private latest(execution: Execution, prefix: string): Promise<[Plan, Entry[]]> {
    return Promise.all([this.versions.planOf(execution), this.journal.latest(execution, prefix)]);
  }

  private async first(execution: Ref): Promise<Started<Packed> | undefined> {
    const record = (await this.journal.at(execution, { position: 1, seq: 1 }))?.record;
    return record?.kind === "started" ? record : undefined;
  }

  private async last(execution: Execution): Promise<Ended<Packed> | Paused | undefined> {
    const record = (await this.journal.at(execution, { position: execution.position, seq: execution.lastSeq }))?.record;
    return record?.kind === "ended" || record?.kind === "paused" ? record : undefined;
  }
}

/** Leaves out the assignments that later ones wholly replace, whose values may be large. */
function lastAssignments(assignments: Packed[]): Packed[] {
  const assigned = new Set<string>();
  const needed = assignments.toReversed().filter((packed) => {
    if ("digest" in packed || "pieces" in packed) return true;
    const names = Object.keys((Array.isArray(packed) ? packed[0] : packed.shell) as JsonObject);
    const isNeeded = names.some((name) => !assigned.has(name));
    for (const name of names) assigned.add(name);
    return isNeeded;
  });
  return needed.reverse();
}
