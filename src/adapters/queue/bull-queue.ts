import { createHash, randomUUID } from "node:crypto";
import { setMaxListeners } from "node:events";
import { StepgraphError } from "../../errors/stepgraph-error.js";
import type { Backend, BullParts, TurnWorker } from "./backend.js";
import type { WorkQueue } from "./work-queue.js";

const JOB_OPTIONS = { removeOnComplete: true, removeOnFail: true };

/** Even a wait for a job ends after a second, so a call that takes this long is on a dead connection. */
const PATIENCE_MS = 10_000;

/** BullMQ's objects and their connections, from their opening to the first fault. */
interface Session {
  ending: AbortController;
  parts: Promise<BullParts>;
  worker?: TurnWorker;
}

/** BullMQ, on PostgreSQL or Redis. It is loaded on first use: an instance that is alone and has room needs none. */
export class BullQueue implements WorkQueue {
  private session: Session | undefined;
  private isClosed = false;

  constructor(private readonly backend: Backend) {}

  get problem(): StepgraphError | undefined {
    return this.backend.problem;
  }

  async offer(tenant: string): Promise<void> {
    // An id may hold no colon, and must not be a number.
    const jobId = `t${createHash("sha256").update(tenant).digest("base64url")}`;
    await this.use(async ({ parts }) => (await parts).queue.add("turn", { tenant }, { ...JOB_OPTIONS, jobId }));
  }

  take(): Promise<string | undefined> {
    return this.use(async (session) => {
      if (session.worker === undefined) {
        session.worker = (await session.parts).openWorker();
        await session.worker.waitUntilReady();
        await session.worker.startStalledCheckTimer();
      }
      const token = randomUUID();
      const job = await session.worker.getNextJob(token);
      // Until it is finished the tenant can't be offered again, so its executions are looked for only afterwards.
      await job?.moveToCompleted(undefined, token, false).catch(() => {});
      return job?.data.tenant;
    });
  }

  async close(): Promise<void> {
    this.isClosed = true;
    this.session?.ending.abort();
    this.backend.close();
  }

  /** Any fault ends the session: BullMQ keeps a failed opening for good, and the server may have moved. */
  private async use<Result>(action: (session: Session) => Promise<Result>): Promise<Result | undefined> {
    if (this.isClosed) return undefined;
    if (this.session === undefined || this.session.ending.signal.aborted) this.session = this.open();
    const { session } = this;
    const { ending } = session;
    const timer = setTimeout(
      () => ending.abort(new StepgraphError("UNAVAILABLE", "The queue does not answer.")),
      PATIENCE_MS,
    );
    let onEnd = (): void => {};
    try {
      return await new Promise((resolve, reject) => {
        onEnd = (): void => reject(ending.signal.reason);
        ending.signal.addEventListener("abort", onEnd);
        action(session).then(resolve, reject);
      });
    } catch (error) {
      ending.abort(error);
      if (this.isClosed) return undefined;
      throw error;
    } finally {
      clearTimeout(timer);
      ending.signal.removeEventListener("abort", onEnd);
    }
  }

  private open(): Session {
    const ending = new AbortController();
    setMaxListeners(0, ending.signal);
    return { ending, parts: this.backend.open(ending.signal) };
  }
}
