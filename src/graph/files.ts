import { isObject, type Json } from "../values/json.js";

/** How a file travels between nodes. Its bytes are stored once, under `$file`. */
export type FileReference = { $file: string; name: string; type: string; size: number };

export function isFileReference(value: Json | undefined): value is FileReference {
  if (!isObject(value)) return false;
  const { $file, name, type, size } = value;
  return typeof $file === "string" && typeof name === "string" && typeof type === "string" && typeof size === "number";
}

/** The files of one tenant. Both calls fail with a `NodeError`. */
export interface Files {
  read(file: FileReference): Promise<Uint8Array>;
  /** Resolves once the file is durable. */
  write(bytes: Uint8Array, details: { name: string; type: string }): Promise<FileReference>;
}
