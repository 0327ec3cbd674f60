import { z } from "zod";
import { EXECUTION_MODES } from "../../engine/records.js";
import { jsonField } from "../../graph/node-type.js";
import { isObject, type JsonObject } from "../../values/json.js";

// Later releases must open the files that this one writes: a change to what a field means needs a new FORMAT.

export const FORMAT_NAME = "stepgraph-recording";
export const FORMAT = `${FORMAT_NAME}/1`;

export const MAX_RECORDING_BYTES = 128 * 1024 * 1024;
export const SIZE_LIMIT = `the limit of ${MAX_RECORDING_BYTES / 1024 / 1024} MiB for a recording`;

/** What stands in the place of a secret. */
export const MASK = "***";

const index = z.int().min(0);
const instant = z.iso.datetime({ offset: true });
const object = z.custom<JsonObject>(isObject, "it must be an object");

const identity = z.strictObject({
  id: z.string(),
  workflowId: z.string(),
  version: z.int(),
  mode: z.enum(EXECUTION_MODES),
});

const runSchema = z
  .strictObject({
    node: z.string(),
    type: z.string(),
    iteration: z.array(index).optional(),
    /** When it began and when it ended, counted over all the beginnings and ends in the file. */
    order: z.tuple([index, index]),
    /** SKIPPED is only recorded for a node that a failure cut off. */
    status: z.enum(["SUCCEEDED", "FAILED", "STOPPED", "SKIPPED"]),
    /** A side effect, which a test must ask for again. */
    call: z.literal(true).optional(),
    pinned: z.literal(true).optional(),
    input: jsonField().optional(),
    /** `$input` and `$vars`, as far as the node's type reads them beside its config. */
    reads: object.optional(),
    output: jsonField().optional(),
    ports: z.array(z.string()).optional(),
    assigned: object.optional(),
    breaks: z.literal(true).optional(),
    error: z.strictObject({ code: z.string(), message: z.string(), details: jsonField().optional() }).optional(),
    /** For a container, when each of its rounds ended, counted as `order` is. */
    roundEnds: z.array(index).optional(),
    /** `$now` by occasion, and `$execution` where it was not the file's own. */
    moments: z.record(z.string(), z.strictObject({ now: instant, execution: identity.optional() })).optional(),
  })
  .refine(({ status, error }) => (status === "FAILED") === (error !== undefined), {
    path: ["error"],
    error: "a run has an error if its status is FAILED, and only then",
  });

export const recordingSchema = z.strictObject({
  format: z.literal(FORMAT),
  workflow: z.strictObject({ name: z.string(), key: z.string().nullable() }),
  execution: identity,
  startedAt: instant,
  input: jsonField(),
  trigger: jsonField(),
  variables: object.optional(),
  expected: z.discriminatedUnion("status", [
    z.strictObject({ status: z.literal("SUCCEEDED"), output: jsonField() }),
    z.strictObject({
      status: z.literal("FAILED"),
      error: z.strictObject({ code: z.string(), message: z.string(), node: z.string(), iteration: z.array(index) }),
    }),
  ]),
  runs: z.array(runSchema),
  /** The values that occur more than once. `{ "$same": n }` stands for the nth. */
  values: z.array(jsonField()),
  files: z.record(
    z.string().regex(/^[0-9a-f]{64}$/),
    z.union([z.strictObject({ text: z.string() }), z.strictObject({ base64: z.base64() })], {
      error: "it must be { text } or { base64 }",
    }),
  ),
});

/** An exported execution. */
export type RecordedTest = z.output<typeof recordingSchema>;
export type RecordedRun = z.output<typeof runSchema>;
