import type { Plan, PlanNode } from "../../graph/plan.js";
import type { Iteration } from "../records.js";
import type { Staleness } from "../reuse/rule.js";
import { type Doubt, either } from "./doubt.js";

/** Of a node's rounds, the one that stands first here speaks for the node. */
export const FORECAST_OUTCOMES = [
  "RUN",
  "RUN_IF_REACHED",
  "MAY_RUN",
  "REUSED",
  "PINNED",
  "SKIPPED",
  "OUTSIDE",
] as const;
export type ForecastOutcome = (typeof FORECAST_OUTCOMES)[number];

export type ForecastReason = Staleness | "UPSTREAM" | "CONTAINER" | "NOT_EXAMINED";

export const MAX_LISTED_ROUNDS = 20;

/** What is foreseen for one node in one round. */
export interface Prospect {
  outcome: ForecastOutcome;
  reason?: ForecastReason;
  waitsOn?: Doubt;
}

export interface NodeForecast {
  nodeId: string;
  outcome: ForecastOutcome;
  /** Null unless it would or may run. */
  reason: ForecastReason | null;
  hasSideEffects: boolean;
  /** The nodes whose unknown results decide it. */
  waitsOn: string[];
  /** For INPUT_CHANGED: the nodes that it reads and that now give something else. */
  changedInputs: string[];
  /** How many of its rounds have each outcome. Outside loops there is one. */
  counts: { outcome: ForecastOutcome; count: number }[];
  /** The first few rounds in which it would run; empty outside loops. */
  rounds: number[][];
  /** Whether an unknown number of rounds is missing from the counts. */
  hasUnknownRounds: boolean;
}

interface Entry {
  prospect: Prospect | undefined;
  changed: Doubt;
  counts: Partial<Record<ForecastOutcome, number>>;
  rounds: Iteration[];
  hasUnknownRounds: boolean;
}

function byRound(a: Iteration, b: Iteration): number {
  const depth = a.findIndex((index, at) => index !== b[at]);
  return depth === -1 ? 0 : (a[depth] as number) - (b[depth] as number);
}

function idsOf(nodes: Doubt): string[] {
  return nodes?.map(({ id }) => id) ?? [];
}

/** Sums up a dry run by node. */
export class Tally {
  private readonly entries: Entry[];

  constructor(private readonly plan: Plan) {
    this.entries = plan.nodes.map(() => ({
      prospect: undefined,
      changed: undefined,
      counts: {},
      rounds: [],
      hasUnknownRounds: false,
    }));
  }

  has(node: PlanNode): boolean {
    return this.entryOf(node).prospect !== undefined;
  }

  /** `findChanged` is asked only for the rounds that are listed. */
  count(node: PlanNode, iteration: Iteration, prospect: Prospect, findChanged?: () => Doubt): void {
    const entry = this.entryOf(node);
    const { outcome } = prospect;
    this.note(node, prospect, false);
    entry.counts[outcome] = (entry.counts[outcome] ?? 0) + 1;
    if ((outcome !== "RUN" && outcome !== "RUN_IF_REACHED") || entry.rounds.length >= MAX_LISTED_ROUNDS) return;
    if (iteration.length > 0) entry.rounds.push(iteration);
    if (prospect.reason === "INPUT_CHANGED") entry.changed = either(entry.changed, findChanged?.());
  }

  /** For what is not one round: none at all, or an unknown number. */
  note(node: PlanNode, prospect: Prospect, hasUnknownRounds: boolean): void {
    const entry = this.entryOf(node);
    const known = entry.prospect;
    entry.hasUnknownRounds ||= hasUnknownRounds;
    if (known === undefined || FORECAST_OUTCOMES.indexOf(prospect.outcome) < FORECAST_OUTCOMES.indexOf(known.outcome)) {
      entry.prospect = { ...prospect };
    } else if (known.outcome === prospect.outcome) known.waitsOn = either(known.waitsOn, prospect.waitsOn);
  }

  /** In the order of the document. Every node must have been noted. */
  result(): NodeForecast[] {
    return this.plan.nodes.map((node) => {
      const { prospect, changed, counts, rounds, hasUnknownRounds } = this.entryOf(node);
      const { outcome, reason = null, waitsOn } = prospect as Prospect;
      return {
        nodeId: node.id,
        outcome,
        reason,
        hasSideEffects: node.sideEffects,
        waitsOn: idsOf(waitsOn),
        changedInputs: idsOf(changed),
        counts: FORECAST_OUTCOMES.flatMap((each) => (counts[each] ? { outcome: each, count: counts[each] } : [])),
        rounds: rounds.toSorted(byRound).map((round) => [...round]),
        hasUnknownRounds,
      };
    });
  }

  private entryOf({ index }: PlanNode): Entry {
    return this.entries[index] as Entry;
  }
}
