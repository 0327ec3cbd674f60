import { AggregatorRegistry, collectDefaultMetrics, Registry } from "prom-client";
import type { Durations, Tally } from "./tally.js";

/** How many executions an instance runs, and how many it may. */
export interface Load {
  used: number;
  size: number;
}

export interface MetricsPage {
  contentType: string;
  text: string;
}

type Labels = Record<string, string>;

interface Sample {
  value: number;
  labels: Labels;
  metricName?: string;
}

const DURATION = "execution_duration_seconds";

// Its monitors can't be stopped, so a process has one set. The library's global registry is the host's.
const ofProcess = new Registry();
collectDefaultMetrics({ register: ofProcess });

/** In the form of a registry's `getMetricsAsJSON`. */
function metric(type: "counter" | "gauge" | "histogram", name: string, help: string, given: Sample[] | number): object {
  const values = typeof given === "number" ? [{ value: given, labels: {} }] : given;
  return { type, name: `stepgraph_${name}`, help, values, aggregator: "sum" };
}

function samplesOf({ buckets, count, sum }: Durations, labels: Labels): Sample[] {
  const name = `stepgraph_${DURATION}`;
  return [
    ...[...buckets, { bound: "+Inf", count }].map(({ bound, count: value }) => ({
      metricName: `${name}_bucket`,
      labels: { ...labels, le: String(bound) },
      value,
    })),
    { metricName: `${name}_sum`, labels, value: sum },
    { metricName: `${name}_count`, labels, value: count },
  ];
}

function executionMetrics(tally: Tally, load: Load): object[] {
  const started = Object.entries(tally.started).map(([mode, value]) => ({ labels: { mode }, value }));
  const ends = Object.entries(tally.ended).flatMap(([mode, byStatus]) =>
    Object.entries(byStatus).map(([status, durations]) => ({ labels: { mode, status }, durations })),
  );
  const ended = ends.map(({ labels, durations }) => ({ labels, value: durations.count }));
  const durations = ends.flatMap(({ labels, durations }) => samplesOf(durations, labels));
  return [
    metric("counter", "executions_started_total", "Executions started.", started),
    metric("counter", "executions_ended_total", "Executions ended.", ended),
    metric("histogram", DURATION, "From an execution's start to its end, with its waits.", durations),
    metric("gauge", "executions_in_hand", "Executions that this instance is running.", load.used),
    metric("gauge", "executions_capacity", "Executions that this instance may run at once.", load.size),
    metric("counter", "commits_total", "Commits of an execution. One statement may carry many.", tally.commits),
    metric("counter", "journal_records_total", "Records committed to journals.", tally.records),
  ];
}

function nodeMetrics({ nodes, models }: Tally): object[] {
  const runs = [...nodes].flatMap(([type, counts]) =>
    Object.entries(counts.runs).map(([status, value]) => ({ labels: { type, status }, value })),
  );
  const retries = [...nodes].map(([type, counts]) => ({ labels: { type }, value: counts.retries }));
  const tokens = [
    { labels: { direction: "input" }, value: models.inputTokens },
    { labels: { direction: "output" }, value: models.outputTokens },
  ];
  return [
    metric("counter", "node_runs_total", "Node runs ended or skipped.", runs),
    metric("counter", "node_retries_total", "Failed attempts that are to be tried again.", retries),
    metric("counter", "model_calls_total", "Calls of models by nodes.", models.calls),
    metric("counter", "model_tokens_total", "Tokens of those calls.", tokens),
    metric("counter", "model_cost_total", "Cost of those calls that have a price.", models.cost),
  ];
}

/** In Prometheus's text format. */
export async function renderMetrics(tally: Tally, load: Load): Promise<MetricsPage> {
  const own = AggregatorRegistry.aggregate([[...executionMetrics(tally, load), ...nodeMetrics(tally)]]);
  const all = await Promise.all([own.metrics(), ofProcess.metrics()]);
  return { contentType: ofProcess.contentType, text: all.join("\n") };
}
