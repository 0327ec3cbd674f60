import { z } from "zod";
import { NodeError } from "../../errors/node-error.js";
import { listNames } from "../../graph/diagnostic.js";
import { checkFields, type Field, fieldsSchema, findMisspeltFields, jsonSchemaOf } from "../../graph/fields.js";
import { defineNode } from "../../graph/node-type.js";
import { ANSWERED_BY, type Question, type Resumption } from "../../graph/wait.js";
import { type Json, preview } from "../../values/json.js";
import { addressed, answererFields } from "./answerers.js";
import { expiresMs } from "./expiry.js";

type Form = { choices: string[] } | { fields: Field[] };

const choicesSchema = z
  .array(z.string().min(1).meta({ template: "literal" }))
  .min(1)
  .refine((choices) => new Set(choices).size === choices.length, "two choices are the same");

function readChoice(choices: string[], answer: Json): Resumption {
  const choice = choices.find((each) => typeof answer !== "object" && each === String(answer));
  if (choice !== undefined) return { output: { choice }, port: choice };
  throw new NodeError("node.input", `The answer must be one of ${listNames(choices)}, not ${preview(answer)}.`);
}

function readFields(fields: Field[], answer: Json): Resumption {
  const { values, problems } = checkFields(fields, answer);
  const all = [...problems, ...findMisspeltFields(fields, answer)];
  if (all.length > 0) throw new NodeError("node.input", `The answer is wrong: ${all.join("; ")}.`);
  return { output: values };
}

export function askToChoose(prompt: string, choices: string[]): Question {
  return { kind: "question", prompt, answerSchema: { type: "string", enum: choices }, form: { choices } };
}

function askToFillIn(prompt: string, fields: Field[]): Question {
  return { kind: "question", prompt, answerSchema: jsonSchemaOf(fields), form: { fields } as Json };
}

export const humanInputNode = defineNode({
  name: "human_input",
  description:
    "Asks a person, and waits while the rest of the run goes on. With `choices` it gives `{ choice }` through the " +
    "port of that name; with `fields` it gives the fields of the answer.",
  config: z.strictObject({
    prompt: z.string().describe("The question."),
    choices: choicesSchema.optional().meta({ template: "literal", description: "The possible answers, each a port." }),
    fields: fieldsSchema
      .optional()
      .meta({ template: "literal", description: "A form, declared as `start`'s inputs are." }),
    ...answererFields,
    expiresMs,
  }),
  sideEffects: true,
  secrets: false,
  ports: ({ choices, fields }) => ({
    type: "object",
    expires: true,
    branches: choicesSchema.safeParse(choices).data,
    fields: fieldsSchema.safeParse(fields).data,
  }),
  check: ({ fields }, isSet) => [
    ...(isSet("choices") === isSet("fields") ? ["give it either config.choices or config.fields."] : []),
    ...(fieldsSchema.safeParse(fields).data?.some(({ name }) => name === ANSWERED_BY)
      ? [`no field may be named ${ANSWERED_BY}, which tells who answered.`]
      : []),
  ],
  run(context) {
    const { prompt, choices, fields = [], expiresMs } = context.config;
    const question = choices ? askToChoose(prompt, choices) : askToFillIn(prompt, fields);
    context.waitFor(addressed(question, context), expiresMs);
    return null;
  },
  resume(wait, answer) {
    const form = (wait as Question).form as Form;
    return "choices" in form ? readChoice(form.choices, answer) : readFields(form.fields, answer);
  },
});
