import {
  type Attributes,
  type Context,
  isSpanContextValid,
  ROOT_CONTEXT,
  SpanStatusCode,
  TraceFlags,
  type Tracer,
  trace,
} from "@opentelemetry/api";
import { millisToHrTime } from "@opentelemetry/core";
import { defaultResource, resourceFromAttributes } from "@opentelemetry/resources";
import {
  BatchSpanProcessor,
  SamplingDecision,
  type SpanExporter,
  type SpanProcessor,
  TraceIdRatioBasedSampler,
  TracerProvider,
} from "@opentelemetry/sdk-trace";
import type { Ended, Failure, Finished } from "../../engine/records.js";
import type { PlanNode } from "../../graph/plan.js";
import type { Append } from "../../store/journal/append.js";
import type { Log } from "../log.js";
import { formatTraceparent, isTraced, parseTraceparent, spanIdOf, traceIdOf } from "./trace-context.js";

/** Give one of `exporter` and `spanProcessor`. It is flushed when Stepgraph closes, and stays yours to shut down. */
export interface TracingOptions {
  /** Gets spans in batches. */
  exporter?: SpanExporter;
  spanProcessor?: SpanProcessor;
  /** The attributes of the spans' resource. `service.name` is `stepgraph` by default. */
  resource?: Attributes;
  /** The share of executions without a caller's trace that get spans; 1. */
  sampleRatio?: number;
}

/** One commit may end thousands of node runs, which the default of 2,048 would drop. */
const MAX_QUEUED_SPANS = 16_384;

interface Sketch {
  name: string;
  traceId: string;
  spanId: string;
  parentId: string | undefined;
  from: number;
  to: number;
  attributes: Attributes;
  error: Failure | undefined;
}

/** The SDK tells of a failed export only a global handler, which is the host's. */
function reporting(exporter: SpanExporter, log: Log): SpanExporter {
  return {
    export: (spans, done) =>
      exporter.export(spans, (result) => {
        done(result);
        if (result.error) log.warn({ reason: result.error.message, passing: true }, "Spans could not be exported.");
      }),
    shutdown: () => exporter.shutdown(),
  };
}

function contextUnder(traceId: string, spanId: string | undefined): Context {
  if (spanId === undefined) return ROOT_CONTEXT;
  return trace.setSpanContext(ROOT_CONTEXT, { traceId, spanId, traceFlags: TraceFlags.SAMPLED });
}

function sketchExecution({ execution, plan, traceparent }: Append, traceId: string, end: Ended): Sketch {
  const { id, parent } = execution;
  const callerId = traceparent && parseTraceparent(traceparent).spanId;
  return {
    name: `execution ${plan.document.name}`,
    traceId,
    spanId: spanIdOf(id, 0),
    parentId: parent ? spanIdOf(parent.ancestors.at(-1) as string, parent.run) : callerId,
    from: execution.startedAt,
    to: end.at,
    attributes: {
      "stepgraph.workflow.version": execution.version,
      "stepgraph.execution.mode": execution.mode,
      "stepgraph.status": end.status,
      "stepgraph.node.id": end.error?.nodeId ?? undefined,
    },
    error: end.error,
  };
}

function sketchNodeRun({ execution, plan }: Append, traceId: string, run: Finished): Sketch {
  const node = plan.nodes[run.node] as PlanNode;
  return {
    name: `node ${node.id}`,
    traceId,
    spanId: spanIdOf(execution.id, run.run),
    parentId: spanIdOf(execution.id, 0),
    from: run.at - run.durationMs,
    to: run.at,
    attributes: {
      "stepgraph.node.id": node.id,
      "stepgraph.node.type": node.written.type,
      "stepgraph.node.attempts": run.attempts,
      "stepgraph.node.iteration": run.iteration.length > 0 ? [...run.iteration] : undefined,
      "stepgraph.node.origin": run.origin ?? "EXECUTED",
      "stepgraph.status": run.status,
    },
    error: run.status === "FAILED" ? run.error : undefined,
  };
}

/** Makes each span whole from the record that ends it, so that none is ever open in memory. */
export class Tracing {
  private readonly processor: SpanProcessor;
  private readonly tracer: Tracer;
  private readonly sampler: TraceIdRatioBasedSampler;
  /** The ids of the span that is being made: the SDK takes them only from a generator. */
  private next = { traceId: "", spanId: "" };

  constructor({ exporter, spanProcessor, resource, sampleRatio = 1 }: TracingOptions, log: Log) {
    this.sampler = new TraceIdRatioBasedSampler(sampleRatio);
    this.processor =
      spanProcessor ??
      new BatchSpanProcessor({ exporter: reporting(exporter as SpanExporter, log), maxQueueSize: MAX_QUEUED_SPANS });
    this.tracer = new TracerProvider({
      resource: defaultResource().merge(resourceFromAttributes({ "service.name": "stepgraph", ...resource })),
      idGenerator: { generateTraceId: () => this.next.traceId, generateSpanId: () => this.next.spanId },
      spanProcessors: [this.processor],
    }).getTracer("stepgraph");
  }

  /** That of the host's active span. */
  activeTraceparent(): string | undefined {
    const active = trace.getActiveSpan()?.spanContext();
    if (active === undefined || !isSpanContextValid(active)) return undefined;
    return formatTraceparent({ ...active, isSampled: (active.traceFlags & TraceFlags.SAMPLED) !== 0 });
  }

  see(append: Append): void {
    const traceId = this.sampledTraceOf(append);
    if (traceId === undefined) return;
    for (const record of append.records) {
      if (record.kind === "ended") {
        this.emit(append, sketchExecution(append, traceId, record));
      } else if (record.kind === "finished" && record.status !== "SKIPPED" && isTraced(record.iteration)) {
        this.emit(append, sketchNodeRun(append, traceId, record));
      }
    }
  }

  flush(): Promise<void> {
    return this.processor.forceFlush();
  }

  private sampledTraceOf({ execution, traceparent }: Append): string | undefined {
    if (traceparent !== undefined) {
      const { traceId, isSampled } = parseTraceparent(traceparent);
      return isSampled ? traceId : undefined;
    }
    const traceId = traceIdOf(execution.parent?.ancestors[0] ?? execution.id);
    const { decision } = this.sampler.shouldSample(ROOT_CONTEXT, traceId);
    return decision === SamplingDecision.RECORD_AND_SAMPLED ? traceId : undefined;
  }

  private emit({ execution }: Append, sketch: Sketch): void {
    const { name, traceId, parentId, from, to, error } = sketch;
    const attributes = {
      "stepgraph.tenant": execution.tenant,
      "stepgraph.workflow.id": execution.workflowId,
      "stepgraph.execution.id": execution.id,
      ...sketch.attributes,
      "error.type": error?.code,
    };
    this.next = sketch;
    const span = this.tracer.startSpan(
      name,
      { startTime: millisToHrTime(from), attributes },
      contextUnder(traceId, parentId),
    );
    if (error) span.setStatus({ code: SpanStatusCode.ERROR });
    span.end(millisToHrTime(Math.max(from, to)));
  }
}
