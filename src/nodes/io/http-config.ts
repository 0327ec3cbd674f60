import { z } from "zod";
import { jsonField } from "../../graph/node-type.js";
import { fileField } from "./file-field.js";
import { authField } from "./http-auth-config.js";

const METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];

const scalar = z.union([z.string(), z.number(), z.boolean(), z.null()]);
const fields = z.record(
  z.string(),
  z.union([...scalar.options, z.array(scalar)], "must be text, a number, true or false, null, or a list of those"),
);

const part = z.union([...scalar.options, fileField]);
const formFields = z.record(
  z.string(),
  z.union([...part.options, z.array(part)], "must be text, a number, true or false, a file, null, or a list of those"),
);

export const httpConfig = z.strictObject({
  url: z
    .string()
    .meta({ template: "url" })
    .describe(
      "The http or https URL to call. Values put in after its host are percent-encoded. " +
        "A `user:password@` in it is sent as basic authentication.",
    ),
  method: z
    .string()
    .refine((method) => METHODS.includes(method.toUpperCase()), `must be one of ${METHODS.join(", ")}`)
    .optional()
    .describe(`One of ${METHODS.join(", ")}, in any letter case. By default GET, or POST when there is a body.`),
  query: fields
    .optional()
    .describe("Parameters to add to the URL's own. A list repeats its parameter, and null leaves it out."),
  headers: fields.optional().describe("Request headers. A list is joined into one header, and null leaves it out."),
  json: jsonField().optional().describe("A body of any JSON, sent as `application/json`."),
  form: formFields
    .optional()
    .describe(
      "A body of fields, sent as `application/x-www-form-urlencoded`, or as `multipart/form-data` if one is a file " +
        "or `headers` gives that type. Lists and null are as in `query`.",
    ),
  text: z
    .string()
    .optional()
    .describe("A body of text in UTF-8, sent as `text/plain` unless `headers` gives a `content-type`."),
  file: fileField
    .optional()
    .describe("A file as the body, under its own type unless `headers` gives a `content-type`."),
  auth: authField
    .optional()
    .describe(
      'One of `{ type: "basic", username, password }`, `{ type: "bearer", token }` and ' +
        '`{ type: "oauth2", tokenUrl, clientId, clientSecret, scope, params, clientAuth }`.',
    ),
  readAs: z
    .enum(["file", "value"])
    .optional()
    .describe(
      "Makes the `body` of a 2xx reply always a `file`, or always a `value` (JSON or text). " +
        "By default an attachment or binary data is a file.",
    ),
  allowErrorStatus: z
    .boolean()
    .optional()
    .describe("Makes a reply with a status of 400 or above the output, where it would fail with `http.status`."),
});

export type HttpConfig = z.output<typeof httpConfig>;

/** The values of `query` or `headers`, or of a `form` without files. */
export type Fields = z.output<typeof fields>;

export type FormFields = z.output<typeof formFields>;
