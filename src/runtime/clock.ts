/** The longest delay that Node's timers take. */
const MAX_DELAY_MS = 2 ** 31 - 1;

let offset = performance.timeOrigin;

/** The wall clock in milliseconds, to the microsecond: most nodes take far less than `Date.now()` can show. */
export function now(): number {
  const elapsed = performance.now();
  const wall = Date.now();
  // The fine clock stands still while the machine sleeps, and ignores corrections of the wall clock.
  if (Math.abs(offset + elapsed - wall) > 20) offset = wall - elapsed;
  return Math.round((offset + elapsed) * 1000) / 1000;
}

/** Calls back at that time, or earlier if it is very far off: the callback must look at the clock. */
export function setTimerFor(time: number, callback: () => void): NodeJS.Timeout {
  return setTimeout(callback, Math.min(Math.max(Math.ceil(time - now()), 0), MAX_DELAY_MS));
}

/** Resolves once the promise has settled, or after that long. */
export function within(ms: number, promise: Promise<unknown>): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimerFor(now() + ms, resolve);
    const settled = (): void => {
      clearTimeout(timer);
      resolve();
    };
    promise.then(settled, settled);
  });
}

export async function succeedsWithin(ms: number, promise: Promise<unknown>): Promise<boolean> {
  let hasSucceeded = false;
  const noted = promise.then(() => {
    hasSucceeded = true;
  });
  await within(ms, noted);
  return hasSucceeded;
}
