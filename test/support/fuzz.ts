import { expect } from "vitest";

/** A fixed seed, so that a failure repeats. FUZZ_SEED gives a run other inputs. */
export function seeded(seed: number, numRuns: number) {
  return { seed: seed + 1000 * Number(process.env.FUZZ_SEED ?? 0), numRuns };
}

const prototypes = () =>
  [Object, Array, String, Number, Function].map(({ prototype }) =>
    Object.entries(Object.getOwnPropertyDescriptors(prototype)),
  );

export async function expectPrototypesKept(action: () => unknown): Promise<void> {
  const before = prototypes();
  await action();
  expect(prototypes()).toEqual(before);
}
