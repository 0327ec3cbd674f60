import { z } from "zod";
import { NodeError } from "../errors/node-error.js";
import { StepgraphError } from "../errors/stepgraph-error.js";
import { type FileReference, isFileReference } from "../graph/files.js";
import { DEFAULT_TENANT } from "../runtime/tenants.js";
import type { Json } from "../values/json.js";
import type { Access } from "./access.js";
import { checked } from "./arguments.js";

export interface FileCalls {
  /** Stores bytes, or text as UTF-8. The reference that it gives goes into an input or an answer. */
  write(content: Uint8Array | string, details: { name: string; type?: string }): Promise<FileReference>;
  /** The bytes of a reference, such as one in an execution's output. */
  read(file: FileReference | Json): Promise<Uint8Array>;
}

const contentSchema = z.union([z.string(), z.instanceof(Uint8Array)], "it must be a Uint8Array or text");
const detailsSchema = z.strictObject({
  name: z.string().min(1),
  type: z.string().min(1).default("application/octet-stream"),
});
const referenceSchema = z.custom<FileReference>(
  (value) => isFileReference(value as Json),
  "it must be a file's reference, with $file, name, type and size",
);

/** The store speaks to nodes. A host gets the refusals that every other call gives. */
function refuse(error: unknown): never {
  if (!(error instanceof NodeError)) throw error;
  const code = { "file.missing": "NOT_FOUND" as const, "limit.exceeded": "LIMIT_EXCEEDED" as const }[error.code];
  throw new StepgraphError(code ?? "BAD_USER_INPUT", error.message);
}

export function fileCalls(access: Access): FileCalls {
  return {
    write: (content, details) =>
      access.call((runtime) => {
        // A copy: bytes that the host changed on their way to the database would no longer fit their digest.
        const bytes = Buffer.from(checked(contentSchema, content, "content"));
        return runtime
          .filesOf(DEFAULT_TENANT)
          .write(bytes, checked(detailsSchema, details, "details"))
          .catch(refuse);
      }),

    read: (file) =>
      access.call(async (runtime) => {
        const reference = checked(referenceSchema, file, "file");
        return new Uint8Array(await runtime.filesOf(DEFAULT_TENANT).read(reference).catch(refuse));
      }),
  };
}
