export interface Timing {
  runs: number;
  perSecond: number;
  p50: number;
  p99: number;
}

const MIN_RUNS = 3;

/** Each client begins its next run when its last one is answered. */
export async function applyLoad(
  run: (n: number) => Promise<unknown>,
  clients: number,
  seconds: number,
): Promise<Timing> {
  const times: number[] = [];
  const began = performance.now();
  let begun = 0;
  const client = async () => {
    while (begun < MIN_RUNS || performance.now() < began + seconds * 1000) {
      const before = performance.now();
      await run(begun++);
      times.push(performance.now() - before);
    }
  };
  await Promise.all(Array.from({ length: clients }, client));
  const perSecond = times.length / ((performance.now() - began) / 1000);
  return { runs: times.length, perSecond, p50: quantile(times, 0.5), p99: quantile(times, 0.99) };
}

export async function timeOnce(action: () => Promise<unknown>) {
  const began = performance.now();
  await action();
  return performance.now() - began;
}

export function quantile(values: number[], share: number) {
  return values.toSorted((a, b) => a - b)[Math.ceil(share * values.length) - 1] as number;
}
