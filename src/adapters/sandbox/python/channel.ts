import { spawn } from "node:child_process";
import type { Socket } from "node:net";
import { devNull } from "node:os";
import { join, sep } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { MAX_PRINT_LENGTH, MEMORY_MIB, type Report } from "../protocol.js";
import type { Channel, ChannelListener } from "../sandbox.js";
import type { Setup } from "./child.js";
import { PYTHON_GUEST } from "./guest.js";
import { findPython } from "./installation.js";

// By way of dist/, so that this also works when it runs as TypeScript.
const CHILD_FILE = fileURLToPath(new URL("../../../../dist/adapters/sandbox/python/child.js", import.meta.url));

const OUT_OF_MEMORY_CODE = 12;
const BOOT_TIMEOUT_MS = 120_000;
const MAX_COMPLAINT_LENGTH = 1000;
/** More than all the prints of one call, as JSON. */
const PRINT_ALLOWANCE = 300 * 6 * MAX_PRINT_LENGTH;

const V8_FLAGS = [
  `--wasm-max-mem-pages=${MEMORY_MIB.python * 16}`,
  `--max-old-space-size=${MEMORY_MIB.python}`,
  // Python holds JavaScript objects, and through one's constructor could otherwise write JavaScript of its own.
  "--disallow-code-generation-from-strings",
];
const FLAGS = ["--no-prompt", "--no-remote", "--no-npm", "--no-config", "--no-lock", "--no-code-cache"];
const ENVIRONMENT = {
  DENO_NO_UPDATE_CHECK: "1",
  DENO_NO_PACKAGE_JSON: "1",
  DENO_DIR: devNull,
  NO_COLOR: "1",
  TZ: "UTC",
};

/** A Deno process that holds one Python interpreter. It ends when its standard input closes, as on our own death. */
export function openPython({ onReport, onEnd }: ChannelListener): Channel {
  const { deno, pyodideFolder } = findPython();
  // A doubled comma is how Deno takes one inside a path.
  const permission = `--allow-read=${pyodideFolder.replaceAll(",", ",,")}`;
  const child = spawn(deno, ["run", ...FLAGS, permission, `--v8-flags=${V8_FLAGS}`, CHILD_FILE], {
    cwd: pyodideFolder,
    env: ENVIRONMENT,
    // In a group of its own, so that Ctrl-C lets a call finish while the server drains.
    detached: true,
    windowsHide: true,
  });
  const crash = (message: string): void => onEnd({ kind: "crashed", message });
  const bootTimer = setTimeout(() => crash(`Python did not boot in ${BOOT_TIMEOUT_MS} ms.`), BOOT_TIMEOUT_MS).unref();
  let complaint = "";
  let pending = "";
  let allowance = PRINT_ALLOWANCE;

  child.stdout.setEncoding("utf8").on("data", (chunk: string) => {
    clearTimeout(bootTimer);
    allowance -= chunk.length;
    if (allowance < 0) return crash("It wrote more than a call may.");
    const lines = chunk.split("\n");
    lines[0] = pending + lines[0];
    pending = lines.pop() ?? "";
    try {
      for (const line of lines) onReport(JSON.parse(line) as Report);
    } catch {
      crash("It wrote something that is not a report.");
    }
  });
  child.stderr.setEncoding("utf8").on("data", (chunk: string) => {
    complaint = (complaint + chunk).slice(0, MAX_COMPLAINT_LENGTH);
  });
  child.on("error", (error) => crash(error.message));
  // A write fails only when the child has ended, which "close" tells with the reason.
  child.stdin.on("error", () => {});
  child.on("close", (code, signal) => {
    clearTimeout(bootTimer);
    if (code === OUT_OF_MEMORY_CODE) onEnd({ kind: "memory" });
    else crash(complaint.trim() || `It exited with ${signal ?? code}.`);
  });
  child.unref();
  for (const pipe of [child.stdin, child.stdout, child.stderr]) (pipe as Socket).unref();

  const setup: Setup = {
    pyodideUrl: pathToFileURL(join(pyodideFolder, "pyodide.mjs")).href,
    pyodideFolder: pyodideFolder + sep,
    guest: PYTHON_GUEST,
    maxResidentBytes: 2 * MEMORY_MIB.python * 2 ** 20,
    outOfMemoryCode: OUT_OF_MEMORY_CODE,
  };
  child.stdin.write(`${JSON.stringify(setup)}\n`);
  return {
    send(job): void {
      allowance = PRINT_ALLOWANCE + 6 * job.maxBytes;
      child.stdin.write(`${JSON.stringify(job)}\n`);
    },
    kill: () => void child.kill("SIGKILL"),
  };
}
