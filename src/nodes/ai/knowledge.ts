import { z } from "zod";
import { DEFAULT_PASSAGES, filterSchema, KNOWLEDGE_LIMITS, type Passage } from "../../graph/knowledge.js";
import { defineNode } from "../../graph/node-type.js";

const baseName = z.string().min(1);

function asSources(passages: Passage[]): string {
  const sources = passages.map(({ source, heading, text }, index) => {
    const title = heading === "" ? source.name : `${source.name} (${heading})`;
    return `[${index + 1}] ${title}\n${text}`;
  });
  return sources.join("\n\n");
}

export const knowledgeNode = defineNode({
  name: "knowledge",
  description:
    "Searches [knowledge bases](knowledge.md). Its output is `{ passages, text }`: the best passages, each with its " +
    "score and source, and the same as numbered sources for a prompt. Both are empty if nothing is found.",
  config: z.strictObject({
    base: z
      .union([baseName, z.array(baseName).min(1).max(KNOWLEDGE_LIMITS.basesPerSearch)], {
        error: `it must be a base's name, or a list of 1 to ${KNOWLEDGE_LIMITS.basesPerSearch} names`,
      })
      .describe("The name of a base, or a list of names."),
    query: z.string().describe("A question, or words to look for."),
    limit: z
      .int()
      .min(1)
      .max(KNOWLEDGE_LIMITS.passagesPerSearch)
      .default(DEFAULT_PASSAGES)
      .describe("The most passages to give."),
    minScore: z.number().min(0).max(1).optional().describe("Leaves out the passages that score less."),
    filter: filterSchema
      .optional()
      .describe("Metadata that a document must have: a value, or a list to choose from, by key."),
  }),
  sideEffects: true,
  timeoutMs: 60_000,
  ports: () => ({
    type: "object",
    fields: [
      { name: "passages", type: "array" },
      { name: "text", type: "string" },
    ],
  }),
  async run(context) {
    const { base, ...query } = context.config;
    const { passages, usage } = await context.knowledge.search({ ...query, bases: [base].flat() }, context.signal);
    for (const call of usage) context.noteUsage(call);
    return { passages, text: asSources(passages) };
  },
});
