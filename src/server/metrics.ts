import { StepgraphError } from "../errors/stepgraph-error.js";
import { requireScope } from "../runtime/access/caller.js";
import { describeFault } from "../runtime/log.js";
import { DEFAULT_TENANT } from "../runtime/tenants.js";
import { isTransient } from "../store/drivers/errors.js";
import type { Service } from "./service.js";

export const METRICS_PATH = "/metrics";

/** As much of the service as a worker has. */
export type MetricsService = Pick<Service, "runtime" | "authenticate" | "log">;

interface Answer {
  status: number;
  headers: Record<string, string>;
  text: string;
}

const STATUSES: Record<string, number> = { UNAUTHENTICATED: 401, FORBIDDEN: 403, UNAVAILABLE: 503 };

function refusal(status: number, message: string, more?: Record<string, string>): Answer {
  const headers = { "content-type": "text/plain; charset=utf-8", "cache-control": "no-store", ...more };
  return { status, headers, text: `${message}\n` };
}

function refusalOf(error: unknown, { log }: MetricsService): Answer {
  if (error instanceof StepgraphError) {
    const status = STATUSES[error.code] ?? 400;
    return refusal(status, error.message, status === 401 ? { "www-authenticate": "Bearer" } : undefined);
  }
  log.warn(describeFault(error), "Metrics could not be served.");
  return isTransient(error) ? refusal(503, "The key cannot be checked without the database.") : refusal(500, "Failed.");
}

/** Never rejects. */
export async function answerMetrics(service: MetricsService, method: unknown, authorization: unknown): Promise<Answer> {
  try {
    const caller = await service.authenticate(authorization);
    requireScope(caller, ["ADMIN"], "Reading metrics");
    if (caller.tenant !== DEFAULT_TENANT) {
      return refusal(403, `Metrics cover all tenants, so only the tenant "${DEFAULT_TENANT}" may read them.`);
    }
    if (method !== "GET" && method !== "HEAD") return refusal(405, "Use GET.", { allow: "GET, HEAD" });
    const { contentType, text } = await service.runtime.observer.metrics();
    return { status: 200, headers: { "content-type": contentType, "cache-control": "no-store" }, text };
  } catch (error) {
    return refusalOf(error, service);
  }
}
