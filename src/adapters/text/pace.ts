import { setImmediate } from "node:timers/promises";

const SLICE_MS = 5;

/** Long work awaits the result between its steps, and so gives the event loop up every few milliseconds. */
export function pacer(): () => Promise<void> | undefined {
  let since = performance.now();
  const rest = async (): Promise<void> => {
    await setImmediate();
    since = performance.now();
  };
  return () => (performance.now() - since < SLICE_MS ? undefined : rest());
}
