import { LRUCache } from "lru-cache";
import type { Basis, JournalRecord } from "../../engine/records.js";
import { Recorder } from "../../engine/reuse/recorder.js";
import type { RecordedChild, Recordings } from "../../engine/reuse/recordings.js";
import { ReuseRule } from "../../engine/reuse/rule.js";
import { ExecutionState } from "../../engine/state.js";
import { notFound, StepgraphError } from "../../errors/stepgraph-error.js";
import type { Execution } from "../../store/executions.js";
import type { Ref } from "../../store/ids.js";
import type { Packed } from "../../store/journal/packed.js";
import type { Store } from "../../store/store.js";
import type { Versions } from "../services/versions.js";

/** In characters of JSON. One entry counts for no more than a third, so that the latest always stay. */
const CACHE_SIZE = 192 * 1024 * 1024;
const CACHE = { max: 64, maxSize: CACHE_SIZE, ttl: 10 * 60 * 1000, ttlAutopurge: true, updateAgeOnGet: true };

/** Gives a state the rule by which it reuses an earlier execution's results. */
export type Recall = (state: ExecutionState) => ReuseRule;

type Point = Pick<Basis, "id" | "position" | "keptUpTo">;

interface Folded {
  recordings: Recordings;
  weight: number;
  /** The workflows of the children that it started. */
  childWorkflows: Set<string>;
}

export function assertSameWorkflow(execution: Execution, workflow: Ref): void {
  if (execution.workflowId === workflow.id) return;
  const message = `The execution ${execution.id} is a run of another workflow, ${execution.workflowId}.`;
  throw new StepgraphError("BAD_USER_INPUT", `${message} Results serve only within their own workflow.`);
}

/** Reads earlier executions back for reuse, and keeps the last few. */
export class Pasts {
  private readonly cache = new LRUCache<string, Folded>(CACHE);
  private readonly loading = new Map<string, Promise<Folded>>();

  constructor(
    private readonly store: Store,
    private readonly versions: Versions,
  ) {}

  /** The results of an execution up to that point, and of those that it builds on. */
  async recordingsOf(tenant: string, point: Point): Promise<Recordings> {
    return (await this.get(tenant, point)).recordings;
  }

  async recall(tenant: string, basis: Basis): Promise<Recall> {
    const { recordings, childWorkflows } = await this.get(tenant, basis);
    const workflows = await Promise.all([...childWorkflows].map((id) => this.store.workflows.find({ tenant, id })));
    const byId = new Map(workflows.map((workflow) => [workflow?.id, workflow]));
    const isOutdated = ({ workflowId, version, named = workflowId }: RecordedChild): boolean => {
      if (workflowId === undefined) return false;
      const workflow = byId.get(workflowId);
      return workflow?.publishedVersion !== version || (named !== workflowId && named !== workflow?.key);
    };
    return (state) => new ReuseRule(state, basis.kind, recordings, isOutdated);
  }

  private async get(tenant: string, point: Point): Promise<Folded> {
    const key = `${point.id}/${point.position}/${point.keptUpTo}/${tenant}`;
    const known = this.cache.get(key) ?? this.loading.get(key);
    if (known) return known;
    const loading = this.load(tenant, point).finally(() => this.loading.delete(key));
    this.loading.set(key, loading);
    const folded = await loading;
    this.cache.set(key, folded, { size: Math.min(folded.weight + 1, CACHE_SIZE / 3) });
    return folded;
  }

  private async load(tenant: string, { id, position, keptUpTo }: Point): Promise<Folded> {
    if (keptUpTo !== undefined) {
      const whole = await this.get(tenant, { id, position });
      return { ...whole, recordings: whole.recordings.withoutAnswersAfter(id, keptUpTo) };
    }
    const execution = await this.store.executions.find({ tenant, id });
    if (execution === undefined) throw notFound("execution", id);
    const recorder = await this.fold({ ...execution, position });
    const { basis } = recorder.state;
    const earlier = basis && (await this.get(tenant, basis));
    const recordings = recorder.onto(earlier?.recordings);
    const childWorkflows = await this.identifyChildren(tenant, recordings);
    return { recordings, weight: Math.max(recorder.weight, earlier?.weight ?? 0), childWorkflows };
  }

  private async fold(execution: Execution): Promise<Recorder> {
    const { journal, values } = this.store;
    const { id, workflowId, version, mode } = execution;
    const plan = await this.versions.planOf(execution);
    const recorder = new Recorder(new ExecutionState(plan, { id, workflowId, version, mode }));
    for await (const entries of journal.scan(execution, { position: 0, seq: 0 })) {
      const packed = entries.map(({ record }) => record);
      for (const [index, record] of (await values.unpackRecords(execution, packed)).entries()) {
        const stored = packed[index];
        const hasLargeValue =
          stored?.kind === "finished" && ![stored.input, stored.output, stored.assigned ?? []].every(Array.isArray);
        recorder.apply(record, hasLargeValue ? reloading(values, execution, stored) : undefined);
      }
    }
    return recorder;
  }

  /** Notes which version each child ran, and gives their workflows. */
  private async identifyChildren(tenant: string, recordings: Recordings): Promise<Set<string>> {
    const children: RecordedChild[] = [];
    for (const { child } of recordings.all()) if (child) children.push(child);
    const identify = async (child: RecordedChild): Promise<void> => {
      const execution = await this.store.executions.find({ tenant, id: child.id });
      child.workflowId = execution?.workflowId;
      child.version = execution?.version;
    };
    await Promise.all(children.filter(({ workflowId }) => workflowId === undefined).map(identify));
    return new Set(children.flatMap(({ workflowId }) => workflowId ?? []));
  }
}

/** Made apart from the fold, so that it holds on to nothing but the one record. */
function reloading(
  values: Store["values"],
  { tenant, id }: Ref,
  record: JournalRecord<Packed>,
): () => Promise<JournalRecord> {
  return async () => (await values.unpackRecords({ tenant, id }, [record]))[0] as JournalRecord;
}
