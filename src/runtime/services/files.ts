import { createHash } from "node:crypto";
import { NodeError } from "../../errors/node-error.js";
import { quote } from "../../graph/diagnostic.js";
import type { Files } from "../../graph/files.js";
import { describeLimit, type Limits } from "../../values/limits.js";

/** Where the bytes of all files are kept. */
export interface FileBytes {
  find(tenant: string, digest: string): Promise<Uint8Array | undefined>;
  put(tenant: string, digest: string, bytes: Uint8Array): Promise<void>;
}

const DIGEST = /^[0-9a-f]{64}$/;

/** A tenant's files. Each is named by the SHA-256 of its bytes, so storing it again, as a retry does, adds nothing. */
export function filesOf(store: FileBytes, tenant: string, limits: Limits): Files {
  return {
    async read({ $file, name }): Promise<Uint8Array> {
      const bytes = DIGEST.test($file) ? await store.find(tenant, $file) : undefined;
      if (bytes === undefined)
        throw new NodeError("file.missing", `The file ${quote(name)} is not stored. Upload it first.`);
      return bytes;
    },
    write: async (bytes, { name, type }) => {
      if (bytes.length > limits.maxValueBytes) {
        throw new NodeError(
          "limit.exceeded",
          `The file ${quote(name)} is larger than ${describeLimit(limits, "maxValueBytes")}.`,
        );
      }
      const $file = createHash("sha256").update(bytes).digest("hex");
      await store.put(tenant, $file, bytes);
      return { $file, name, type, size: bytes.length };
    },
  };
}
