import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { onTestFinished } from "vitest";
import { CLI, type ProcessOptions, until } from "../support/server-process.js";

/** A command whose standard input stays open. */
function open(program: string, args: string[], { cwd, env }: ProcessOptions) {
  const child = spawn(program, args, { cwd, env: { PATH: process.env.PATH, TERM: "xterm", ...env } });
  onTestFinished(() => void child.kill("SIGKILL"));
  let screen = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (screen += text));
  return {
    type: (text: string) => child.stdin.write(text),
    signal: (name: NodeJS.Signals) => child.kill(name),
    shows: (pattern: RegExp) => until(() => pattern.test(screen)),
    exited: once(child, "close").then(([code]) => ({ code, screen })),
  };
}

export const converse = (args: string[], options: ProcessOptions) => open(process.execPath, [CLI, ...args], options);

export const lacksScript = !spawnSync("script", ["--version"], { encoding: "utf8" }).stdout?.includes("util-linux");

/** The same on a real terminal. */
export const onTerminal = (args: string[], options: ProcessOptions) =>
  open("script", ["-qec", `exec "${process.execPath}" "${CLI}" ${args.join(" ")}`, "/dev/null"], options);
