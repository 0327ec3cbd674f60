import { StepgraphError } from "../errors/stepgraph-error.js";
import { sharedThingsClosed } from "../runtime/run/shared.js";
import { type DebugFlags, readBreakpoint, readDirections } from "./debug-flags.js";
import { DebugTerminal } from "./debug-terminal.js";
import { EXIT } from "./exit-code.js";
import { deliver, openFile, prepareRun } from "./run-setup.js";

/** Steps through a file in memory, by commands from standard input. */
export async function debug(path: string, flags: DebugFlags): Promise<number> {
  if ([path, flags.inputFile, ...(flags.file ?? []).map((file) => file.path)].includes("-")) {
    throw new StepgraphError("BAD_USER_INPUT", 'Standard input holds the commands. Name a file in the place of "-".');
  }
  const file = await openFile(path, flags);
  if (file === undefined) return EXIT.invalid;
  const breakpoints = (flags.break ?? []).map((text) => readBreakpoint(file.plan, text));
  const { directions, runsStart } = await readDirections(file.plan, flags, file.settings.limits);
  const { workflow, input } = await prepareRun(file, runsStart);
  const ended = await new DebugTerminal(file, workflow).converse(input, directions, breakpoints);
  await sharedThingsClosed();
  return deliver(file, ended);
}
