import { safeMediaType } from "../../adapters/http/file-headers.js";
import { NodeError } from "../../errors/node-error.js";
import type { HttpRequest } from "../../graph/http-client.js";
import type { NodeContext } from "../../graph/node-type.js";
import { describeLimit } from "../../values/limits.js";
import type { FormFields, HttpConfig } from "./http-config.js";

/** Reads the files of a request that `buildRequest` left without its body. */
export async function loadBody(context: NodeContext<HttpConfig>, request: HttpRequest): Promise<void> {
  const { file, form = {} } = context.config;
  if (file !== undefined) {
    request.body = await context.files.read(file);
    request.headers["content-type"] ??= safeMediaType(file.type);
    return;
  }
  const encoded = new Response(await toFormData(context, form));
  request.body = new Uint8Array(await encoded.arrayBuffer());
  // Only ours names the boundary, so it replaces the user's.
  request.headers["content-type"] = encoded.headers.get("content-type") as string;
}

async function toFormData({ files, limits }: NodeContext<HttpConfig>, form: FormFields): Promise<FormData> {
  const data = new FormData();
  let size = 0;
  for (const [name, values] of Object.entries(form)) {
    for (const value of [values].flat()) {
      if (value === null) continue;
      if (typeof value !== "object") {
        data.append(name, String(value));
        continue;
      }
      const bytes = await files.read(value);
      size += bytes.length;
      if (size > limits.maxValueBytes) {
        const limit = describeLimit(limits, "maxValueBytes");
        throw new NodeError("limit.exceeded", `The form's files together are larger than ${limit}.`);
      }
      data.append(name, new Blob([bytes as BlobPart], { type: safeMediaType(value.type) }), value.name);
    }
  }
  return data;
}
