import { z } from "zod";

const FIELDS = {
  basic: { required: ["username"], optional: ["password"] },
  bearer: { required: ["token"], optional: [] },
  oauth2: { required: ["tokenUrl", "clientId", "clientSecret"], optional: ["scope", "params", "clientAuth"] },
} satisfies Record<string, { required: string[]; optional: string[] }>;

// One object rather than a union: the compiler and forms read a field's `meta` only from `properties`.
const written = z.strictObject({
  type: z.enum(["basic", "bearer", "oauth2"]),
  username: z.string().optional().describe("For `basic`."),
  password: z.string().optional().describe("For `basic`; empty by default."),
  token: z.string().min(1).optional().describe("For `bearer`."),
  tokenUrl: z.string().meta({ template: "url" }).optional().describe("For `oauth2`: the token endpoint."),
  clientId: z.string().min(1).optional().describe("For `oauth2`."),
  clientSecret: z.string().optional().describe("For `oauth2`."),
  scope: z.string().optional().describe("For `oauth2`: scopes, with spaces between them."),
  params: z
    .record(z.string(), z.string())
    .optional()
    .describe("For `oauth2`: more fields for the token request, such as `audience`."),
  clientAuth: z
    .enum(["basic", "body"])
    .optional()
    .describe("For `oauth2`: whether the client's id and secret go in a `basic` header (default) or in the `body`."),
});

export interface ClientCredentials {
  type: "oauth2";
  tokenUrl: string;
  clientId: string;
  clientSecret: string;
  scope?: string;
  params?: Record<string, string>;
  clientAuth?: "basic" | "body";
}

export type Auth =
  { type: "basic"; username: string; password?: string } | { type: "bearer"; token: string } | ClientCredentials;

export const authField = written.superRefine((auth, context) => {
  const { required, optional } = FIELDS[auth.type];
  const known: string[] = ["type", ...required, ...optional];
  const unused = Object.keys(auth).filter((key) => !known.includes(key));
  if (unused.length > 0) context.addIssue({ code: "unrecognized_keys", keys: unused, input: auth });
  for (const field of required.filter((name) => !Object.hasOwn(auth, name))) {
    context.addIssue({ code: "invalid_type", expected: "string", path: [field], input: undefined });
  }
}) as z.ZodType<Auth>;
