import { z } from "zod";
import { messageOf } from "../../errors/stepgraph-error.js";
import { isTemplate } from "../../expression/template.js";
import { quote } from "../../graph/diagnostic.js";
import { checkFields, type Field, findMisspeltFields } from "../../graph/fields.js";
import { jsonField } from "../../graph/node-type.js";
import { getOwn, isObject, type Json } from "../../values/json.js";
import { nextTick } from "./next-tick.js";
import { templated } from "./template.js";

export const scheduleSchema = z.strictObject({
  type: z.literal("schedule"),
  cron: z.string().describe("Five fields, or six with the seconds first."),
  timezone: z.string().default("UTC").describe("An IANA name, such as `Europe/Berlin`."),
  input: templated(jsonField(), "$trigger", "$now").optional().describe("The input of each run."),
  overlap: z.boolean().default(false).describe("Starts a run even while the last one is going."),
  conversationId: templated(
    z.string().regex(/^\P{Cc}{1,200}$/u, "it must be one line of 1 to 200 characters"),
    "$trigger",
    "$now",
  )
    .optional()
    .describe("The conversation that its runs belong to."),
});

export type ScheduleTrigger = z.output<typeof scheduleSchema>;

function checkZone(timeZone: string): string[] {
  try {
    // Only some versions of Node take an offset such as +01:00 for a zone.
    if (/^[a-z]/i.test(timeZone) && new Intl.DateTimeFormat("en", { timeZone })) return [];
  } catch {
    // Reported below.
  }
  return [`timezone must be an IANA name such as "Europe/Berlin", not ${quote(timeZone)}`];
}

function checkCron(cron: string): string[] {
  const fields = cron.trim().split(/\s+/).length;
  if (fields !== 5 && fields !== 6 && !cron.startsWith("@")) {
    return [`cron must have five fields (minute, hour, day, month, weekday), or six with the seconds first`];
  }
  try {
    return nextTick({ cron, timezone: "UTC" }, 0) === undefined ? [`cron names a day that never comes`] : [];
  } catch (error) {
    return [`cron is wrong: ${messageOf(error).replace(/^CronPattern: |\.$/g, "")}`];
  }
}

/** What a template gives is not known before the tick. */
function checkScheduleInput(input: Json, inputs: Field[]): string[] {
  const isOpen = (value: Json | undefined): boolean => typeof value === "string" && isTemplate(value);
  if (inputs.length === 0 || isOpen(input)) return [];
  const given = isObject(input) ? input : {};
  const known = inputs.filter((field) => !isOpen(getOwn(given, field.name)) && !isOpen(field.default));
  const problems = [...checkFields(known, input).problems, ...findMisspeltFields(inputs, input)];
  return problems.map((problem) => `input doesn't fit the start's inputs: ${problem}`);
}

/** Each problem begins with its field's name. These checks are too slow for the schema, which a run may apply. */
export function checkSchedule({ cron, timezone, input = null }: ScheduleTrigger, inputs: Field[]): string[] {
  return [...checkCron(cron), ...checkZone(timezone), ...checkScheduleInput(input, inputs)];
}
