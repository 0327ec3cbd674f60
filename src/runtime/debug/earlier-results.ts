import type { Directions } from "../../engine/directions.js";
import type { Iteration } from "../../engine/records.js";
import type { Recording, Recordings } from "../../engine/reuse/recordings.js";
import { hasSameShape } from "../../engine/reuse/rule.js";
import { routeOf } from "../../engine/route.js";
import { Scope } from "../../engine/scope.js";
import { isLoop } from "../../graph/compile-bodies.js";
import type { Body, Plan, PlanNode } from "../../graph/plan.js";
import type { Execution } from "../../store/executions.js";
import type { Store } from "../../store/store.js";
import type { Json } from "../../values/json.js";
import type { History } from "../history/history.js";
import type { NodeRun } from "../history/node-run.js";
import { type Page, type PageRequest, readPage } from "../services/page.js";
import type { Versions } from "../services/versions.js";
import type { Pasts } from "./pasts.js";

export interface EarlierResult {
  node: PlanNode;
  nodeRun: NodeRun;
  /** The one that holds the node run. */
  execution: Execution;
  /** Whether the node has been edited since. */
  configChanged: boolean;
}

interface Parts {
  store: Store;
  versions: Versions;
  history: History;
  pasts: Pasts;
}

/** What an execution left out, and where to look for it. */
interface Source {
  plan: Plan;
  recordings: Recordings;
  leavesOut(node: PlanNode, iteration: Iteration): boolean;
}

/** A route looks only at a scope's round. */
const NO_BODY: Body = { nodes: [], edges: [], seeds: [], lasts: [], standIns: [] };

/** By execution id. */
type LastRuns = Map<string, Recording>;

/** For each node that was left out, its last result in each of the executions that still hold one. */
function lastRunsOf({ plan, recordings, leavesOut }: Source): Map<PlanNode, LastRuns> {
  const found = new Map<PlanNode, LastRuns>();
  for (const run of recordings.all()) {
    const node = plan.nodesById.get(run.nodeId);
    if (!node || !run.ending || run.ending.status === "STOPPED" || !leavesOut(node, run.iteration)) continue;
    const runs: LastRuns = found.get(node) ?? new Map();
    found.set(node, runs);
    if (run.position > (runs.get(run.executionId)?.position ?? 0)) runs.set(run.executionId, run);
  }
  return found;
}

/** The results that earlier executions have for the nodes that a partial run, or a session from an entry, left out. */
export class EarlierResults {
  /** A preview asks for many nodes of one snapshot at once. */
  private readonly sources = new WeakMap<Execution, Promise<Source | undefined>>();

  constructor(private readonly parts: Parts) {}

  /** One for each node, in the order of the document. In a loop it is the round that ended last. */
  list(execution: Execution, page: PageRequest): Promise<Page<EarlierResult>> {
    return readPage<EarlierResult>(page, {
      kind: "earlierResult",
      keyOf: ({ node }) => String(node.index),
      isKey: (key) => /^\d{1,9}$/.test(key),
      read: (limit, key) => this.read(execution, Number(key ?? -1), limit),
    });
  }

  async outputOf(execution: Execution, nodeId: string, iteration: Iteration): Promise<Json | undefined> {
    const source = await this.sourceOf(execution);
    const node = source?.plan.nodesById.get(nodeId);
    if (!source || !node || !source.leavesOut(node, iteration)) return undefined;
    const ending = source.recordings.find(nodeId, iteration)?.ending;
    if (ending === undefined || (ending.status !== "SUCCEEDED" && ending.ports === undefined)) return undefined;
    return (typeof ending.record === "function" ? await ending.record() : ending.record).output;
  }

  private async read(execution: Execution, after: number, limit: number): Promise<EarlierResult[]> {
    const { store, history } = this.parts;
    const source = await this.sourceOf(execution);
    if (source === undefined) return [];
    const wanted = [...lastRunsOf(source)]
      .filter(([node]) => node.index > after)
      .sort(([a], [b]) => a.index - b.index)
      .slice(0, limit);
    const ids = new Set(wanted.flatMap(([, runs]) => [...runs.keys()]));
    const stored = await Promise.all([...ids].map((id) => store.executions.find({ tenant: execution.tenant, id })));
    const newestFirst = stored.filter((each) => each !== undefined).sort((a, b) => b.startedAt - a.startedAt);

    const results = wanted.map(async ([node, runs]): Promise<EarlierResult[]> => {
      const holder = newestFirst.find(({ id }) => runs.has(id));
      if (holder === undefined) return [];
      const run = runs.get(holder.id) as Recording;
      const { edges } = await history.nodeRuns(holder, { nodeId: node.id, iteration: run.iteration, first: 1 });
      const configChanged = !hasSameShape(node, run);
      return edges.map(({ node: nodeRun }) => ({ node, nodeRun, execution: holder, configChanged }));
    });
    return (await Promise.all(results)).flat();
  }

  private sourceOf(execution: Execution): Promise<Source | undefined> {
    const source = this.sources.get(execution) ?? this.findSource(execution);
    this.sources.set(execution, source);
    return source;
  }

  private async findSource(execution: Execution): Promise<Source | undefined> {
    const { store, versions, pasts } = this.parts;
    if (execution.basis === null) return undefined;
    const first = (await store.journal.at(execution, { position: 1, seq: 1 }))?.record;
    if (first?.kind !== "started" || first.directions === undefined) return undefined;
    const directions = (await store.values.unpack(execution, first.directions)) as Directions;
    const plan = await versions.planOf(execution);
    const route = routeOf(plan, directions);
    if (route === undefined || directions.basis === undefined) return undefined;
    return {
      plan,
      recordings: await pasts.recordingsOf(execution.tenant, directions.basis),
      leavesOut: (node, iteration) =>
        [...node.containers, node].some((each) => {
          const depth = each.containers.filter(isLoop).length;
          return route.leavesOut(each, new Scope(NO_BODY, iteration.slice(0, depth)));
        }),
    };
  }
}
