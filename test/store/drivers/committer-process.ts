import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished } from "vitest";
import type { DatabaseLocation } from "../../../src/store/open-database.js";
import { SHORT_LIFE_FLAGS } from "../../support/node-flags.js";

const beside = (name: string) => fileURLToPath(new URL(name, import.meta.url));

export const WITH_DISK_SPY = { NODE_OPTIONS: `--require ${JSON.stringify(beside("disk-spy.cjs"))}` };

/** Starts committer.mjs. `lines` gathers all that it prints, on either stream. */
export function startCommitter(location: DatabaseLocation, count = 1_000_000, env: NodeJS.ProcessEnv = {}) {
  const child = spawn(
    process.execPath,
    [...SHORT_LIFE_FLAGS, beside("committer.mjs"), JSON.stringify({ location, count })],
    {
      env: { ...process.env, ...env },
    },
  );
  const lines: string[] = [];
  for (const input of [child.stdout, child.stderr]) createInterface({ input }).on("line", (line) => lines.push(line));
  const ended = once(child, "close").then(([code]) => code as number | null);
  const kill = async () => {
    child.kill("SIGKILL");
    await ended;
  };
  onTestFinished(kill);
  const committed = () => lines.filter((line) => line.startsWith("committed")).map((line) => Number(line.slice(10)));
  return {
    child,
    lines,
    ended,
    kill,
    committed,
    untilCommitted: (least: number) => expect.poll(() => committed().length, PATIENTLY).toBeGreaterThanOrEqual(least),
  };
}

export const PATIENTLY = { timeout: 45_000, interval: 10 };
