import { z } from "zod";
import { NodeError } from "../../errors/node-error.js";
import { isTemplate } from "../../expression/template.js";
import { checkFields, fieldsSchema } from "../../graph/fields.js";
import { defineNode, readsInput } from "../../graph/node-type.js";
import { checkTriggers, triggersSchema } from "../triggers/triggers.js";

export const startNode = defineNode({
  name: "start",
  description:
    "Where every run begins. Its output is the run's input: the declared fields, checked and converted, " +
    "or any JSON as it came if none are declared. Its `trigger` port carries `$trigger`.",
  config: z.strictObject({
    inputs: fieldsSchema.optional().meta({ template: "literal", description: "The fields of the input." }),
    triggers: triggersSchema
      .optional()
      .meta({ outsideRuns: true, description: "What starts a run by itself, while this version is published." }),
  }),
  ports(config) {
    const fields = fieldsSchema.safeParse(config.inputs).data;
    return fields?.length ? { type: "object", fields } : {};
  },
  check(config) {
    const fields = fieldsSchema.safeParse(config.inputs).data ?? [];
    const fixed = fields.filter((field) => field.default !== undefined && !isTemplate(JSON.stringify(field.default)));
    const problems = checkFields(fixed, null).problems.map((problem) => `the default of ${problem}.`);
    return [...problems, ...checkTriggers(config.triggers, fields)];
  },
  reads: readsInput,
  run({ config: { inputs }, input }) {
    if (!inputs?.length) return input;
    const { values, problems } = checkFields(inputs, input);
    if (problems.length > 0) throw new NodeError("node.input", `The input is wrong: ${problems.join("; ")}.`);
    return values;
  },
});
