import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { freePort } from "../support/free-port.js";

export interface Child {
  origin: string;
  pid: number;
  /** From spawning it until it was ready. */
  startMs: number;
  kill(signal?: NodeJS.Signals): Promise<void>;
}

const alive = new Set<ChildProcess>();
process.on("exit", () => {
  for (const child of alive) child.kill("SIGKILL");
});
process.on("SIGINT", () => process.exit(130));

/** Starts Node on a free port, and waits until /readyz answers. */
export async function startChild(argsFor: (port: string) => string[], env: NodeJS.ProcessEnv = {}): Promise<Child> {
  const port = String(await freePort());
  const began = performance.now();
  const child = spawn(process.execPath, argsFor(port), {
    env: { PATH: process.env.PATH, ...env },
    stdio: ["ignore", "ignore", "inherit"],
  });
  alive.add(child);
  const exited = once(child, "exit").then(() => alive.delete(child));
  const origin = `http://127.0.0.1:${port}`;
  const isReady = () =>
    fetch(`${origin}/readyz`).then(
      (reply) => reply.ok,
      () => false,
    );
  while (!(await isReady())) {
    if (!alive.has(child)) throw new Error("The child process ended before it was ready.");
    await sleep(20);
  }
  const kill = async (signal: NodeJS.Signals = "SIGKILL") => {
    child.kill(signal);
    await exited;
  };
  return { origin, pid: child.pid as number, startMs: performance.now() - began, kill };
}

/** In MiB, now or at its peak. Linux only. */
export function residentMemory({ pid }: Child, when: "now" | "peak") {
  const field = when === "now" ? /VmRSS:\s*(\d+)/ : /VmHWM:\s*(\d+)/;
  return Number(field.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) / 1024;
}
