import { z } from "zod";
import { nodeSchema } from "../../../graph/document.js";
import { fieldsSchema } from "../../../graph/fields.js";
import { jsonField } from "../../../graph/node-type.js";
import { isObject, type JsonObject } from "../../../values/json.js";
import { answererFields, answerersSchema } from "../../flow/answerers.js";
import { chatConfig } from "../chat-config.js";

/** The most that OpenAI takes in one request. */
export const MAX_TOOLS = 128;

/** What all three providers take. */
export const MAX_NAME_LENGTH = 64;
const toolName = z
  .string()
  .max(MAX_NAME_LENGTH)
  .regex(/^[A-Za-z_][\w-]*$/, "it must have only letters, digits, _ and -, and begin with a letter or _");

const anyObject = jsonField()
  .refine(isObject, "it must be an object")
  .meta({ type: "object" }) as z.ZodType<JsonObject>;
const names = z.array(z.string().min(1));

const approvalSchema = z.strictObject({
  prompt: z.string().optional().describe("The question; by default it shows the tool and its arguments."),
  when: z.string().optional().describe("An expression. Calls for which it is false need no approval."),
  tools: names.optional().describe("Of an MCP server, only these need approval."),
  answerers: z
    .union([answerersSchema, z.string()])
    .optional()
    .describe("Who may answer: a list, or a template for one."),
  showAnswerer: answererFields.showAnswerer,
  expiresMs: z.number().positive().optional().describe("After so long without an answer, the call is refused."),
});

export type Approval = z.output<typeof approvalSchema>;

export const toolSchema = z.strictObject({
  name: toolName.describe("What the model calls it. For a whole MCP server, what its tools' names begin with."),
  type: z.string().min(1).describe("The node type that does the work: `http`, `subworkflow`, `knowledge`, `tool`, …"),
  config: anyObject.optional().describe("That node's config. In it, `$input` is the model's arguments."),
  description: z.string().optional().describe("Tells the model when to use it."),
  parameters: z
    .union([fieldsSchema, anyObject], "it must be a list of fields, as in `start`, or a JSON Schema")
    .optional()
    .describe("Its arguments: fields as `start` declares them, or a JSON Schema."),
  only: names.optional().describe("Of an MCP server, offers only these tools."),
  except: names.optional().describe("Of an MCP server, leaves these out."),
  approval: z
    .union(
      [z.boolean(), approvalSchema],
      "it must be true, or { prompt, when, tools, answerers, showAnswerer, expiresMs }",
    )
    .optional()
    .describe("Asks a person before each call."),
  onError: z
    .enum(["report", "fail"])
    .default("report")
    .describe("Whether a failed call is reported to the model, or fails the agent."),
  timeoutMs: nodeSchema.shape.timeoutMs,
  retry: nodeSchema.shape.retry,
  rateLimit: nodeSchema.shape.rateLimit,
});

export type Tool = z.output<typeof toolSchema>;

export const agentConfig = chatConfig.extend({
  tools: z
    .array(toolSchema)
    .max(MAX_TOOLS)
    .optional()
    .meta({ template: "literal", outsideRuns: true, description: "What the model may call." }),
  maxRounds: z.int().min(1).max(1000).default(10).meta({
    outsideFingerprint: true,
    description: "The most calls of the model. If the last still wants a tool, it fails with `agent.out_of_rounds`.",
  }),
  concurrency: z
    .int()
    .min(1)
    .max(1000)
    .default(16)
    .meta({ outsideFingerprint: true, description: "How many of one round's tool calls run at once." }),
  maxResultCharacters: z.int().min(1).default(50_000).meta({
    outsideFingerprint: true,
    description: "A tool's result is cut to this length for the model, which is told so.",
  }),
});
