import { LocalRuns } from "../runtime/local/local-runs.js";
import { sharedThingsClosed } from "../runtime/run/shared.js";
import { EXIT } from "./exit-code.js";
import { LineReader } from "./line-reader.js";
import { connectTerminal, deliver, openFile, prepareRun, type RunFlags } from "./run-setup.js";
import { watchSignals } from "./signals.js";

/** Runs a file once, in memory, with the terminal for its progress and its questions. */
export async function run(path: string, flags: RunFlags): Promise<number> {
  const file = await openFile(path, flags);
  if (file === undefined) return EXIT.invalid;
  const { workflow, input } = await prepareRun(file);

  const stopping = new AbortController();
  // A run without questions leaves standard input alone.
  let reader: LineReader | undefined;
  const { progress, interviewer, options } = connectTerminal(file, {
    reader() {
      reader ??= new LineReader();
      return reader;
    },
    onEndOfInput: (why) => stopping.abort(why),
  });
  watchSignals().addEventListener("abort", () => stopping.abort(null));
  const ended = await new LocalRuns(options).run(workflow, input, { signal: stopping.signal });
  await Promise.all([interviewer.settled(), sharedThingsClosed()]);
  const { reason } = stopping.signal;
  progress.end(ended, reason ? `error: ${reason}` : undefined);
  return deliver(file, ended);
}
