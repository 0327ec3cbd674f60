// The program of the Deno process. It may import types only: it can read nothing but Pyodide's folder.
import type { Job, Report } from "../protocol.js";

declare const Deno: {
  stdin: { readable: ReadableStream<Uint8Array<ArrayBuffer>> };
  stdout: { writeSync(bytes: Uint8Array): number };
  memoryUsage(): { rss: number };
  exit(code: number): never;
};
declare const self: { onmessage: (event: { data: string }) => void };
declare const Worker: new (url: string, options: { type: "module" }) => { postMessage(line: string): void };

export interface Setup {
  pyodideUrl: string;
  pyodideFolder: string;
  guest: string;
  maxResidentBytes: number;
  outOfMemoryCode: number;
}

interface Pyodide {
  runPython(source: string): { callPromising(...values: unknown[]): Promise<string> };
}

/** Runs in a worker, from its source text. It hears one job a line, and writes one report a line. */
async function interpret({ pyodideUrl, pyodideFolder, guest }: Setup): Promise<void> {
  const encoder = new TextEncoder();
  const send = (report: Report): void => {
    let bytes = encoder.encode(`${JSON.stringify(report)}\n`);
    while (bytes.length > 0) bytes = bytes.subarray(Deno.stdout.writeSync(bytes));
  };
  const { loadPyodide } = (await import(pyodideUrl)) as { loadPyodide(options: object): Promise<Pyodide> };
  const ignore = (): void => {};
  const pyodide = await loadPyodide({
    indexURL: pyodideFolder,
    jsglobals: Object.create(null),
    _sysExecutable: "python",
    stdin: () => null,
    stdout: ignore,
    stderr: ignore,
  });
  const call = pyodide.runPython(guest);
  // Deno's permissions don't cover these, and the first one writes to disk.
  for (const name of ["caches", "CacheStorage", "Worker"]) Reflect.deleteProperty(globalThis, name);

  const print = (text: string): void => send({ print: text });
  self.onmessage = async ({ data }): Promise<void> => {
    const { source, inputs, maxDepth, maxBytes } = JSON.parse(data) as Job;
    try {
      const report = JSON.parse(await call.callPromising(source, inputs, maxDepth, print)) as Report;
      send("output" in report && report.output.length > maxBytes ? { failure: { kind: "size" } } : report);
    } catch (error) {
      send({ failure: { kind: "crashed", message: String(error) }, isSpent: true });
    }
  };
  send({ ready: true });
}

async function* linesOf(stream: ReadableStream<Uint8Array<ArrayBuffer>>): AsyncGenerator<string> {
  let pending = "";
  for await (const chunk of stream.pipeThrough(new TextDecoderStream())) {
    const [first, ...rest] = chunk.split("\n");
    pending += first;
    for (const next of rest) {
      yield pending;
      pending = next;
    }
  }
}

// Python runs in a worker so that this thread, whatever the code does, sees its parent's pipe close and exits.
let worker: InstanceType<typeof Worker> | undefined;
for await (const line of linesOf(Deno.stdin.readable)) {
  if (worker) {
    worker.postMessage(line);
    continue;
  }
  const { maxResidentBytes, outOfMemoryCode } = JSON.parse(line) as Setup;
  const program = new Blob([`await (${interpret})(${line});`], { type: "text/javascript" });
  worker = new Worker(URL.createObjectURL(program), { type: "module" });
  // V8's flags don't bound buffers, which is where the files of Python's in-memory disk are.
  setInterval(() => Deno.memoryUsage().rss > maxResidentBytes && Deno.exit(outOfMemoryCode), 100);
}
Deno.exit(0);
