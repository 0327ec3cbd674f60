import { LRUCache } from "lru-cache";
import type { NamesRequest, ScopeNames } from "../../engine/preview/names.js";
import { checkDepth, checkRange, levelsOf, loopsOf, type Spot, spotAt } from "../../engine/preview/spot.js";
import { notRunAt, Stage } from "../../engine/preview/stage.js";
import { type Evaluation, evaluateAt, namesAt, type PreviewContext, type PreviewSyntax } from "../../engine/preview.js";
import type { Iteration } from "../../engine/records.js";
import { StepgraphError } from "../../errors/stepgraph-error.js";
import type { Plan } from "../../graph/plan.js";
import type { Execution } from "../../store/executions.js";
import type { Ref } from "../../store/ids.js";
import type { Store } from "../../store/store.js";
import type { Json } from "../../values/json.js";
import type { Limits } from "../../values/limits.js";
import { now } from "../clock.js";
import type { Executions } from "../services/executions.js";
import type { Secrets } from "../services/secrets.js";
import type { Versions } from "../services/versions.js";
import type { History } from "./history.js";
import { type Moment, PreviewFolds } from "./preview-folds.js";
import { RoundChooser } from "./preview-round.js";

/** In characters of JSON. */
const CACHE_SIZE = 64 * 1024 * 1024;
const CACHE = { max: 32, maxSize: CACHE_SIZE, ttl: 10 * 60 * 1000, ttlAutopurge: true };

/** The output, from an earlier execution, of a node that this one skipped as UPSTREAM_NOT_RUN; else undefined. */
export type EarlierValue = (execution: Execution, nodeId: string, iteration: Iteration) => Promise<Json | undefined>;

export interface PreviewPlace {
  nodeId: string;
  iteration?: Iteration;
  /** Names are checked against this version, and values come from the execution by node id. */
  version?: number;
  /** Such as `config.output`, for a field that sees more than the rest of the config. */
  field?: string;
}

/** A node in one round of an execution, at which templates can be tried. */
export interface Vantage {
  /** The one that was asked for, or else the one that was chosen. */
  iteration: Iteration;
  evaluate(template: string, syntax?: PreviewSyntax): Promise<Evaluation>;
  names(request: NamesRequest): Promise<ScopeNames>;
}

interface Parts {
  store: Pick<Store, "journal" | "values">;
  executions: Executions;
  versions: Versions;
  history: History;
  secrets: Secrets;
  limits: Limits;
  earlierValue?: EarlierValue;
}

interface Staged {
  stage: Stage;
  /** The journal's length that it holds for; undefined if no later record can change it. */
  position: number | undefined;
}

/** Tries templates on stored executions. A preview follows typing, so what a node can read is kept for a while. */
export class Previews {
  private readonly staged = new LRUCache<string, Staged>(CACHE);
  /** Keystrokes that come during a long fold wait for it, and start none of their own. */
  private readonly staging = new Map<string, Promise<Staged>>();
  private readonly folds: PreviewFolds;
  private readonly rounds: RoundChooser;

  constructor(private readonly parts: Parts) {
    this.folds = new PreviewFolds(parts.store);
    this.rounds = new RoundChooser(parts.history, parts.store.journal);
  }

  async at(ref: Ref, place: PreviewPlace): Promise<Vantage> {
    const { executions, secrets, limits } = this.parts;
    const stage = await this.stageOf(await executions.get(ref), place);
    const context = async (needsSecrets: boolean): Promise<PreviewContext> => {
      const stored = needsSecrets && stage.spot.site.secrets ? await secrets.list(ref.tenant) : undefined;
      return { now: now(), limits, secretNames: stored?.map(({ name }) => name) };
    };
    return {
      iteration: stage.iteration,
      evaluate: async (template, syntax = "text") =>
        evaluateAt(stage, template, syntax, await context(template.includes("$secrets"))),
      names: async (request) =>
        namesAt(stage, request, await context((request.path?.[0] ?? "$secrets") === "$secrets")),
    };
  }

  private async stageOf(execution: Execution, place: PreviewPlace): Promise<Stage> {
    const { nodeId, iteration, version = execution.version, field = "config" } = place;
    const key = JSON.stringify([execution.id, version, nodeId, field, iteration]);
    const cached = this.staged.get(key);
    if (cached && (cached.position ?? execution.position) === execution.position) return cached.stage;

    const attempt = key + execution.position;
    const staging =
      this.staging.get(attempt) ?? this.build(execution, place).finally(() => this.staging.delete(attempt));
    this.staging.set(attempt, staging);
    const staged = await staging;
    this.staged.set(key, staged, { size: Math.min(staged.stage.weight, CACHE_SIZE / 4) });
    return staged.stage;
  }

  private async build(execution: Execution, place: PreviewPlace): Promise<Staged> {
    const plan = await this.parts.versions.planOf(execution);
    const isOther = place.version !== undefined && place.version !== execution.version;
    const named = isOther ? await this.planOf(execution, place.version as number) : plan;
    const spot = spotAt(plan, place.nodeId, place.field, named);
    const isChosen = place.iteration === undefined && loopsOf(spot).length > 0;
    const iteration = isChosen ? await this.rounds.choose(execution, plan, spot) : (place.iteration ?? []);
    checkDepth(spot, iteration);

    return this.folds.visit(execution, plan, [spot, iteration], async (moment) => {
      const { state, at, portsOf } = moment;
      if (!isChosen) checkRange(spot, levelsOf(state, spot, iteration));
      const borrowed = await this.borrow(execution, moment, spot, iteration);
      const stage = new Stage(state, spot, iteration, { at, portsOf, borrowed });
      return { stage, position: at === undefined || isChosen ? execution.position : undefined };
    });
  }

  private async planOf({ tenant, workflowId }: Execution, number: number): Promise<Plan> {
    const version = await this.parts.versions.find({ tenant, workflowId, number });
    if (version === undefined) throw new StepgraphError("NOT_FOUND", `The workflow has no version ${number}.`);
    return version.plan;
  }

  private async borrow(
    execution: Execution,
    { state }: Moment,
    spot: Spot,
    iteration: Iteration,
  ): Promise<Map<string, Json>> {
    const { earlierValue } = this.parts;
    const borrowed = new Map<string, Json>();
    if (earlierValue === undefined) return borrowed;
    await Promise.all(
      notRunAt(state, spot, iteration).map(async ([id, round]) => {
        const value = await earlierValue(execution, id, round);
        if (value !== undefined) borrowed.set(id, value);
      }),
    );
    return borrowed;
  }
}
