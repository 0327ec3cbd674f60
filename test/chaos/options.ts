import { randomInt } from "node:crypto";
import { Command, InvalidArgumentError, Option } from "commander";
import { FAULT_KINDS, type FaultKind } from "./faults.js";

export interface Options {
  seed: number;
  runs: number;
  faults: number;
  kinds: FaultKind[];
  redis: boolean;
  withoutFence: boolean;
  keepLog: boolean;
}

function wholeNumber(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError("Give a whole number.");
  return Number(text);
}

export function readOptions(): Options {
  const command = new Command("npm run chaos --")
    .description("Carries mixed runs on three instances through faults, and checks that none was harmed.")
    .option("--seed <n>", "fixes the runs, the faults and their order; random by default", wholeNumber)
    .option("--runs <n>", "how many runs; 600 by default", wholeNumber)
    .option("--faults <n>", "how many faults; one of each kind by default", wholeNumber)
    .addOption(new Option("--only <kinds...>", "only these faults").choices(FAULT_KINDS))
    .option("--redis", "puts the queue on a Redis, which crashes too", false)
    .option("--without-fence", "takes the fence out of a copy of the build, and passes only if that is noticed", false)
    .option("--keep-log", "keeps the log of a run that passes", false)
    .parse();
  const { seed = randomInt(1e9), runs, faults, only, redis, withoutFence, keepLog } = command.opts();
  if (only?.includes("redis-crash") && !redis) command.error("error: redis-crash needs --redis");
  const all = FAULT_KINDS.filter((kind) => redis || kind !== "redis-crash");
  const kinds = only ?? (withoutFence ? ["freeze"] : all);
  const usual = withoutFence ? { runs: 150, faults: 3 } : { runs: 600, faults: kinds.length };
  return { seed, runs: runs ?? usual.runs, faults: faults ?? usual.faults, kinds, redis, withoutFence, keepLog };
}
