import { z } from "zod";
import { type FileReference, isFileReference } from "../../graph/files.js";
import type { Json } from "../../values/json.js";

/** A config field that holds a file's reference. */
export const fileField = z.custom<FileReference>(
  (value) => isFileReference(value as Json),
  "it must be a file, as an upload, `http` or `format` gives",
);
