import { StepgraphError } from "../errors/stepgraph-error.js";
import type { Log } from "../runtime/log.js";
import type { TracingOptions } from "../runtime/observe/tracing.js";

/** The variable for traces alone wins. As OpenTelemetry has it, an empty one counts as unset. */
function readOtlp(name: string): string | undefined {
  const { env } = process;
  return env[`OTEL_EXPORTER_OTLP_TRACES_${name}`]?.trim() || env[`OTEL_EXPORTER_OTLP_${name}`]?.trim() || undefined;
}

function readWord(variable: string): string {
  return process.env[variable]?.trim().toLowerCase() ?? "";
}

function readSampleRatio(): number {
  const sampler = readWord("OTEL_TRACES_SAMPLER");
  if (sampler.endsWith("always_off")) return 0;
  if (!sampler.endsWith("traceidratio")) return 1;
  const ratio = Number(readWord("OTEL_TRACES_SAMPLER_ARG") || 1);
  if (ratio >= 0 && ratio <= 1) return ratio;
  throw new StepgraphError("BAD_USER_INPUT", "OTEL_TRACES_SAMPLER_ARG must be a number from 0 to 1.");
}

/** Tracing as OpenTelemetry's standard variables ask for it. Without an endpoint, nothing is loaded. */
export async function readTracing(log: Log): Promise<TracingOptions | undefined> {
  const endpoint = readOtlp("ENDPOINT");
  const isOff = readWord("OTEL_SDK_DISABLED") === "true" || readWord("OTEL_TRACES_EXPORTER") === "none";
  if (endpoint === undefined || isOff) return undefined;
  // The exporter would quietly send to its default address.
  if (!/^https?:$/.test(URL.parse(endpoint)?.protocol ?? "")) {
    const message = "OTEL_EXPORTER_OTLP_ENDPOINT must be a URL such as http://collector:4318.";
    throw new StepgraphError("BAD_USER_INPUT", message);
  }
  // Platforms set these for all that they run, so this is no reason not to start.
  if (readOtlp("PROTOCOL") === "grpc") {
    log.warn({}, "No spans are exported: set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf, with that endpoint.");
    return undefined;
  }
  const sampleRatio = readSampleRatio();
  const { OTLPTraceExporter } = await import("@opentelemetry/exporter-trace-otlp-proto");
  const { detectResources, envDetector } = await import("@opentelemetry/resources");
  const resource = detectResources({ detectors: [envDetector] }).attributes;
  return { exporter: new OTLPTraceExporter(), resource, sampleRatio };
}
