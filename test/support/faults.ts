import type { TestRuntime, useRuntimes } from "./runtime.js";
import { eventually, hurryRetries, skipTime } from "./runtime.js";

type World = ReturnType<typeof useRuntimes>;

export interface Scene {
  /** Sets the stretch under test going. It may be refused. */
  act(): unknown;
  /** Whether all has come out as it must. `runtime` is the one that is left. */
  check(runtime: TestRuntime): Promise<unknown>;
}

export const FAULTS = [
  { name: "a crash", forGood: true, isApplied: true },
  { name: "a lost statement", forGood: false, isApplied: false },
  { name: "a lost reply", forGood: false, isApplied: true },
];

/** The next process, some seconds later. */
export async function restart(
  world: World,
  crashed: TestRuntime,
  options?: Parameters<World["open"]>[0],
): Promise<TestRuntime> {
  await crashed.close(0);
  skipTime(6000);
  const next = await world.open(options);
  await next.recover();
  return next;
}

/** Plays a scene anew with the fault at each of its statements in turn. Gives the number of statements. */
export async function atEveryStatement(
  world: World,
  fault: (typeof FAULTS)[number],
  prepare: (runtime: TestRuntime) => Promise<Scene>,
  options?: Parameters<World["open"]>[0],
): Promise<number> {
  hurryRetries();
  // A paused session's time to wake is only its expiry.
  const owing =
    "select from stepgraph.executions where owner is not null or (wake_at is not null and status <> 'PAUSED')";
  const isQuiet = async () => (await world.query(owing)).length === 0;

  for (let number = 1; ; number++) {
    let runtime = await world.open(options);
    const { act, check } = await prepare(runtime);
    const broken = runtime.tap.breakStatement(number, fault);
    let hasActed = false;
    const acting = (async () => act())().catch(() => {});
    void acting.then(() => (hasActed = true));
    await eventually(async () => {
      if (!broken.isBroken && !(hasActed && (await isQuiet()))) throw new Error("The scene goes on.");
    });
    const wasReached = broken.isBroken;

    if (wasReached && fault.forGood) runtime = await restart(world, runtime, options);
    else if (!wasReached) runtime.tap.onStatement = (send) => send();
    else await runtime.recover();
    // What a fault puts off is due five seconds later.
    const hurrying = setInterval(() => skipTime(6000), 20);
    try {
      await acting;
      await check(runtime);
      await eventually(async () => {
        if (!(await isQuiet())) throw new Error(`Something is still owed after a fault at statement ${number}.`);
      });
    } finally {
      clearInterval(hurrying);
    }
    await runtime.close(0);
    if (!wasReached) return number - 1;
  }
}
