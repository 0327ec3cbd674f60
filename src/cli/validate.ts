import { StepgraphError } from "../errors/stepgraph-error.js";
import { hasErrors } from "../graph/diagnostic.js";
import { readSettings } from "./environment.js";
import { EXIT } from "./exit-code.js";
import { loadRegistry } from "./load-registry.js";
import { printLines } from "./terminal.js";
import { describeProblems, expandFolder, readWorkflowFile } from "./workflow-file.js";

export interface ValidateFlags {
  nodes?: string[];
}

/** Reports on every file, whatever is wrong with those before it. */
export async function validate(paths: string[], { nodes = [] }: ValidateFlags): Promise<number> {
  const { limits } = readSettings();
  const registry = await loadRegistry(nodes);
  let isValid = true;
  const reportRefusal = (error: unknown): undefined => {
    if (!(error instanceof StepgraphError)) throw error;
    printLines(process.stdout, [error.message]);
    isValid = false;
  };

  for (const given of paths) {
    for (const path of (await expandFolder(given).catch(reportRefusal)) ?? []) {
      const file = await readWorkflowFile(path, registry, limits).catch(reportRefusal);
      if (file === undefined) continue;
      printLines(process.stdout, file.diagnostics.length === 0 ? [`${path}: valid`] : describeProblems(file));
      if (hasErrors(file.diagnostics)) isValid = false;
    }
  }
  return isValid ? EXIT.ok : EXIT.invalid;
}
