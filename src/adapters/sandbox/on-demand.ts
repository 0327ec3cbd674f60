import type { runSandboxed } from "./run-sandboxed.js";

export const SANDBOX_TIMEOUT_MS = 30_000;

let loaded: typeof runSandboxed | undefined;

/** `runSandboxed`, loaded on first use so that a process without such nodes starts no slower. */
export const runInSandbox: typeof runSandboxed = async (caller, ...job) => {
  loaded ??= (await caller.untimed(import("./run-sandboxed.js"))).runSandboxed;
  return loaded(caller, ...job);
};
