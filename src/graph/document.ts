import { z } from "zod";
import { isObject, type JsonObject } from "../values/json.js";
import { fieldsSchema } from "./fields.js";
import { jsonField } from "./node-type.js";

export const EDGE_TYPES = ["execute_data", "execute", "data", "stream"] as const;
export type EdgeType = (typeof EDGE_TYPES)[number];

export const COMPARISONS = ["equals", "not_equals", "contains", "greater_than", "less_than"] as const;

/** The longest delay that Node's timers take. */
const MAX_TIMEOUT_MS = 2 ** 31 - 1;

const identifier = z.string().min(1).max(200);
const timeout = z.number().positive().max(MAX_TIMEOUT_MS);
// Zod's own records drop a `__proto__` key.
const jsonObject = z.custom<JsonObject>(isObject, "it must be an object");

const retrySchema = z.strictObject({
  attempts: z.int().min(1).max(1000).default(3),
  delayMs: z.number().min(0).default(1000),
  backoff: z.number().min(1).default(2),
  when: z.string().optional(),
});

const rateLimitSchema = z.strictObject({
  /** Nodes that give the same name share the limit, across a tenant's workflows. By default it is the node's own. */
  name: identifier.optional(),
  calls: z.int().min(1).max(100_000),
  periodMs: z
    .number()
    .min(1)
    .max(366 * 24 * 60 * 60 * 1000)
    .default(1000),
});

const comparisonSchema = z.strictObject({
  field: z.string().optional(),
  operator: z.enum(COMPARISONS),
  value: jsonField(),
});

export const documentSchema = z.object({
  name: identifier.refine((name) => !name.includes("\0"), "it must not hold a NUL character"),
  description: z.string().optional(),
  variables: jsonObject.default({}),
  conversationVariables: z.array(z.string()).default([]),
  settings: z
    .strictObject({
      maxConcurrency: z.int().min(1).default(32),
      maxConcurrentRuns: z.int().min(1).max(100_000).optional(),
      timeoutMs: timeout.optional(),
      onFailure: identifier.optional(),
    })
    .prefault({}),
  nodes: z.array(jsonField()),
  edges: z.array(jsonField()).default([]),
});

export const nodeSchema = z.object({
  id: identifier,
  type: identifier,
  label: z.string().optional(),
  position: z.object({ x: z.number(), y: z.number() }).optional(),
  config: jsonObject.default({}),
  parentId: identifier.optional(),
  join: z.enum(["any", "all"]).optional(),
  disabled: z.boolean().default(false),
  timeoutMs: timeout.optional(),
  retry: retrySchema.optional(),
  rateLimit: rateLimitSchema.optional(),
  onError: z.enum(["fail", "port", "continue"]).default("fail"),
  fallback: jsonField().optional(),
  outputs: fieldsSchema.optional(),
});

export const edgeSchema = z.object({
  id: z.string().min(1).max(1000).optional(),
  source: identifier,
  target: identifier,
  sourceHandle: z.string().optional(),
  targetHandle: z.string().optional(),
  edgeType: z.enum(EDGE_TYPES).optional(),
  condition: z
    .union([z.string(), z.boolean(), comparisonSchema], {
      error: `it must be an expression, or { field, operator, value } with one of ${COMPARISONS.join(", ")}`,
    })
    .optional(),
});

export type RateLimit = z.output<typeof rateLimitSchema>;
export type Comparison = z.output<typeof comparisonSchema>;
export type DocumentNode = z.output<typeof nodeSchema>;
export type DocumentEdge = z.output<typeof edgeSchema> & { id: string };

/** A document with its defaults filled in and a canvas's own keys left out. */
export interface WorkflowDocument extends Omit<z.output<typeof documentSchema>, "nodes" | "edges"> {
  nodes: DocumentNode[];
  edges: DocumentEdge[];
}
