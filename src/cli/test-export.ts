import { mkdir, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { messageOf, StepgraphError } from "../errors/stepgraph-error.js";
import { askServer, type ServerFlags } from "./ask-server.js";
import { EXIT } from "./exit-code.js";
import { printableLines } from "./terminal.js";

export interface ExportFlags extends ServerFlags {
  out?: string;
}

const QUERY = "query($id: ID!) { exportExecution(id: $id) }";

export async function exportExecution(id: string, { out, ...flags }: ExportFlags): Promise<number> {
  const text = await askServer<string>(flags, QUERY, { id });
  if (out === undefined) {
    process.stdout.write(printableLines(text));
    return EXIT.ok;
  }
  try {
    await mkdir(dirname(out), { recursive: true });
    await writeFile(out, text);
  } catch (error) {
    throw new StepgraphError("BAD_USER_INPUT", `${out}: It cannot be written (${messageOf(error)}).`);
  }
  return EXIT.ok;
}
