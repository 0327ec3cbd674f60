import { z } from "zod";
import { defineNode, jsonField } from "../../graph/node-type.js";
import { fileField } from "../io/file-field.js";

const returned = z.union([fileField, z.array(fileField), z.null()], "it must be a file, a list of files or null");

export const endNode = defineNode({
  name: "end",
  description: "Gives the run's output. If several run, the output is an object keyed by their ids.",
  config: z.strictObject({
    output: jsonField().optional().describe("The output; `$input` by default."),
    files: z
      .record(z.string(), returned)
      .optional()
      .describe("Files to return, by name: each a file, a list of files or null. It then gives `{ output, files }`."),
  }),
  reads: ({ output }) => ({ input: output === undefined }),
  run(context) {
    const { output = context.input, files } = context.config;
    return files === undefined ? output : { output, files };
  },
});
