import { StepgraphError } from "../errors/stepgraph-error.js";
import { isTemplate } from "../expression/template.js";
import { exceededLimit } from "../values/extent.js";
import type { Json } from "../values/json.js";
import type { Limits } from "../values/limits.js";
import { checkFields, type Field, findMisspeltFields } from "./fields.js";
import type { Plan } from "./plan.js";

/** A default that is a template has no value until `start` runs, so here it only excuses an absent field. */
export function withoutTemplate(field: Field): Field {
  const isComputed = typeof field.default === "string" && isTemplate(field.default);
  return isComputed ? { ...field, required: false, default: undefined } : field;
}

/** Refuses an input that `start` would not take, before anything is stored. */
export function checkInput(plan: Plan, input: Json, limits: Limits, runsStart = true): void {
  const excess = exceededLimit(input, limits);
  if (excess !== undefined) throw new StepgraphError("LIMIT_EXCEEDED", `The input ${excess}.`);
  if (plan.inputs.length === 0 || !runsStart) return;

  const { problems } = checkFields(plan.inputs.map(withoutTemplate), input);
  const all = [...problems, ...findMisspeltFields(plan.inputs, input)];
  if (all.length > 0) throw new StepgraphError("BAD_USER_INPUT", `The input is wrong: ${all.join("; ")}.`);
}
