import type { Append } from "../../store/journal/append.js";
import { describeFault, type Log } from "../log.js";
import { ExecutionLog } from "./execution-log.js";
import type { Load, MetricsPage } from "./metrics.js";
import { Tally } from "./tally.js";
import type { Tracing, TracingOptions } from "./tracing.js";

/** Turns this instance's commits into metrics, log lines and spans, after the fact. */
export class Observer {
  private readonly tally = new Tally();
  private readonly executionLog: ExecutionLog;
  private readonly parts: { see(append: Append): void }[];

  private constructor(
    private readonly load: Load,
    private readonly log: Log,
    private readonly tracing: Tracing | undefined,
  ) {
    this.executionLog = new ExecutionLog(log);
    this.parts = [this.tally, this.executionLog, ...(tracing ? [tracing] : [])];
  }

  /** OpenTelemetry is loaded only with `tracing`. */
  static async open(load: Load, log: Log, tracing: TracingOptions | undefined): Promise<Observer> {
    return new Observer(load, log, tracing && new (await import("./tracing.js")).Tracing(tracing, log));
  }

  /** Never throws, whatever a host's logger or span processor does. */
  see(append: Append): void {
    for (const part of this.parts) {
      try {
        part.see(append);
      } catch (error) {
        this.report(error, append.execution.id);
      }
    }
  }

  async metrics(): Promise<MetricsPage> {
    const { renderMetrics } = await import("./metrics.js");
    return renderMetrics(this.tally, this.load);
  }

  /** For a start by the host's own code, under its active span. */
  activeTraceparent(): string | undefined {
    return this.tracing?.activeTraceparent();
  }

  /** Never rejects. */
  async flush(): Promise<void> {
    this.executionLog.flush();
    try {
      await this.tracing?.flush();
    } catch (error) {
      this.report(error);
    }
  }

  private report(error: unknown, executionId?: string): void {
    try {
      // What throws once will for every commit, so it is marked as one to write sparingly.
      this.log.warn({ executionId, ...describeFault(error), passing: true }, "A log line or a span was lost.");
    } catch {
      // The logger itself is what fails.
    }
  }
}
