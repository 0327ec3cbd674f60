import { z } from "zod";
import type { Field } from "../../graph/fields.js";
import type { Plan } from "../../graph/plan.js";
import { isObject, type Json } from "../../values/json.js";
import { checkSchedule, scheduleSchema } from "./schedule.js";
import { telegramSchema } from "./telegram.js";
import { webhookSchema } from "./webhook.js";

const MAX_TRIGGERS = 100;

const triggerSchema = z.discriminatedUnion("type", [webhookSchema, scheduleSchema, telegramSchema], {
  error: 'it must be an object whose type is "webhook", "schedule" or "telegram"',
});

/**
 * To the graph's compiler a trigger is literal: its fields check their own templates (see `templated`). So a run
 * neither evaluates them nor fetches and masks their secrets.
 */
export const triggersSchema = z.array(triggerSchema.meta({ template: "literal" })).max(MAX_TRIGGERS);

export type Trigger = z.output<typeof triggerSchema>;

/** The problems that the schema leaves: those of schedules, and of the list as a whole. */
export function checkTriggers(written: Json | undefined, inputs: Field[]): string[] {
  if (!Array.isArray(written) || written.length > MAX_TRIGGERS) return [];
  const problems = written.flatMap((each, index) => {
    const schedule = scheduleSchema.safeParse(each).data;
    return schedule ? checkSchedule(schedule, inputs).map((problem) => `config.triggers[${index}].${problem}.`) : [];
  });
  const count = (type: string): number => written.filter((each) => isObject(each) && each.type === type).length;
  if (count("webhook") > 1) problems.push("a workflow has one webhook URL, so config.triggers takes one webhook.");
  if (count("telegram") > 1) problems.push("a workflow is one bot, so config.triggers takes one telegram trigger.");
  return problems;
}

const triggersOfPlans = new WeakMap<Plan, Trigger[]>();

/** A version's triggers of one type, with their defaults, and their templates as written. */
export function triggersOf<Type extends Trigger["type"]>(plan: Plan, type: Type): Extract<Trigger, { type: Type }>[] {
  let triggers = triggersOfPlans.get(plan);
  if (triggers === undefined) {
    triggers = triggersSchema.safeParse(plan.root.seeds[0]?.written.config.triggers).data ?? [];
    triggersOfPlans.set(plan, triggers);
  }
  return triggers.filter((trigger): trigger is Extract<Trigger, { type: Type }> => trigger.type === type);
}
