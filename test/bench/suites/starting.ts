import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { type Bench, CLI } from "../bench.js";
import { residentMemory } from "../child.js";
import { chain } from "../documents.js";

/** How long the commands take to be of use. */
export async function starting(bench: Bench) {
  bench.report("serve, first start (ms)", bench.server.startMs);
  await bench.restartServer();
  bench.report("serve, start after SIGKILL (ms)", bench.server.startMs);
  bench.report("serve, memory when ready (MiB)", residentMemory(bench.server, "now"));

  const file = join(bench.folder, "chain.json");
  writeFileSync(file, JSON.stringify(chain(10)));
  await bench.latency("stepgraph run, chain of 10", async () => {
    const { stdout } = await promisify(execFile)(process.execPath, [CLI, "run", file, "--input", '{"n":0}']);
    assert.equal(JSON.parse(stdout), 10);
  });
}
