// A folder is loaded in the background, and runs begin meanwhile. A base that has never held its files would answer
// them with nothing, so its searches wait.

import { setTimeout as sleep } from "node:timers/promises";
import { NodeError } from "../../errors/node-error.js";
import { quote } from "../../graph/diagnostic.js";
import type { Base } from "../../store/knowledge/bases.js";
import type { FillingStore } from "../../store/knowledge/filling.js";
import { LEASE_MS } from "../../store/knowledge/jobs.js";

/** Less than a search's own timeout, which would not name the cause. */
const PATIENCE_MS = 50_000;
const FIRST_WAIT_MS = 20;
const LONGEST_WAIT_MS = 1000;

/** Call the result once the files are stored. If the process dies first, searches go on when the lease runs out. */
export async function beginFilling(store: FillingStore, { id }: Base): Promise<() => Promise<void>> {
  if (!(await store.begin(id, LEASE_MS))) return async () => {};
  const expect = (ms: number): Promise<void> => store.expect(id, ms).catch(() => {});
  let renewal: Promise<void> | undefined;
  const heartbeat = setInterval(() => {
    renewal = expect(LEASE_MS);
  }, LEASE_MS / 5).unref();
  return async () => {
    clearInterval(heartbeat);
    await renewal;
    await expect(0);
  };
}

export async function untilFilled(base: Base, isFilled: () => Promise<boolean>, signal: AbortSignal): Promise<void> {
  const endsAt = performance.now() + PATIENCE_MS;
  for (let waitMs = FIRST_WAIT_MS; !(await isFilled()); waitMs = Math.min(waitMs * 1.5, LONGEST_WAIT_MS)) {
    if (performance.now() > endsAt) {
      const message = `The knowledge base ${quote(base.name)} is still being loaded from its folder. Try again later.`;
      throw new NodeError("timeout", message, { retryable: true });
    }
    await sleep(waitMs, undefined, { signal }).catch(() => signal.throwIfAborted());
  }
}
