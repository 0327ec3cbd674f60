import { z } from "zod";
import { isTemplate } from "../../expression/template.js";
import { secretField, templated } from "./template.js";

const secret = secretField("The signing secret, as `{{ $secrets.NAME }}`.");
const toleranceMs = z.int().positive().default(300_000).describe("How far the signed time may be from now.");

const signatureSchema = z.discriminatedUnion(
  "scheme",
  [
    z.strictObject({
      scheme: z.literal("hmac"),
      secret,
      header: z
        .string()
        .regex(/^[\w.-]+$/, "it must be a header's name")
        .describe("The header that has the signature."),
      algorithm: z.enum(["sha256", "sha512", "sha1"]).default("sha256"),
      encoding: z.enum(["hex", "base64"]).default("hex"),
      prefix: z.string().default("").describe("What stands before the signature, such as `sha256=`."),
    }),
    z.strictObject({ scheme: z.literal("stripe"), secret, toleranceMs }),
    z.strictObject({ scheme: z.literal("standard"), secret, toleranceMs }),
  ],
  { error: 'it must be an object whose scheme is "hmac", "stripe" or "standard"' },
);

/** A fixed text would make all requests one, and the slip would show only as requests that vanish. */
function keyField(description: string): z.ZodOptional<z.ZodString> {
  const key = z.string().refine(isTemplate, "it must read the request, as in {{ $input.id }}");
  return templated(key, "$input", "$trigger", "$now").optional().describe(description);
}

export const webhookSchema = z
  .strictObject({
    type: z.literal("webhook"),
    respond: z.enum(["result", "accepted"]).default("result").describe("Whether the answer waits for the output."),
    idempotencyKey: keyField("A second request with the same value starts nothing."),
    conversationId: templated(z.string().min(1), "$input", "$trigger", "$now")
      .optional()
      .describe("The conversation that the run belongs to."),
    eventKey: keyField("Delivers the request to `wait_event` under this key, and starts no run."),
    signature: signatureSchema.optional().describe("Refuses a request whose body isn't signed in this way."),
  })
  .refine(
    ({ eventKey, idempotencyKey, conversationId }) => eventKey === undefined || !(idempotencyKey || conversationId),
    "with an eventKey it starts no run, so it takes no idempotencyKey or conversationId",
  );

export type WebhookTrigger = z.output<typeof webhookSchema>;
export type Signature = z.output<typeof signatureSchema>;
