import type { ExecutionIdentity } from "../engine/state.js";
import type { SecretValues } from "../engine/task-view.js";
import type { Plan } from "../graph/plan.js";
import type { Parent } from "../store/executions.js";
import type { Admission } from "../store/journal/append.js";
import type { Labels } from "../store/labels.js";
import type { Json } from "../values/json.js";
import type { Briefing } from "./debug/briefings.js";

/** All that an execution begins with. */
export interface NewExecution extends ExecutionIdentity {
  tenant: string;
  plan: Plan;
  secrets: SecretValues;
  admission: Admission;
  conversationId: string | null;
  parent: Parent | null;
  labels: Labels | undefined;
  input: Json;
  trigger: Json;
  traceparent: string | undefined;
  /** Only for a run that has pins, a route or a basis. */
  briefing: Briefing | undefined;
}
