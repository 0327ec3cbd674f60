import { createHash, randomUUID } from "node:crypto";
import type { StepgraphError } from "../../errors/stepgraph-error.js";
import type { Backend, BullParts } from "./backends.js";
import type { WorkQueue } from "./work-queue.js";

/** A job is finished as soon as it is taken, so it is active for long only if its worker died or froze just then. */
const WORKER_OPTIONS = { lockDuration: 2000, stalledInterval: 2000, maxStalledCount: 1000, drainDelay: 1 };

const JOB_OPTIONS = { removeOnComplete: true, removeOnFail: true };

/** BullMQ, on PostgreSQL or Redis. It is loaded on first use: an instance that is alone and has room needs none. */
export class BullQueue implements WorkQueue {
  private opening: Promise<BullParts> | undefined;
  private worker: ReturnType<BullParts["openWorker"]> | undefined;
  private isClosed = false;

  constructor(private readonly backend: Backend) {}

  get problem(): StepgraphError | undefined {
    return this.backend.problem;
  }

  async offer(tenant: string): Promise<void> {
    if (this.isClosed) return;
    const { queue } = await this.open();
    // An id may hold no colon, and must not be a number.
    const jobId = `t${createHash("sha256").update(tenant).digest("base64url")}`;
    await queue.add("turn", { tenant }, { ...JOB_OPTIONS, jobId });
  }

  async take(): Promise<string | undefined> {
    const { openWorker } = await this.open();
    if (this.isClosed) return undefined;
    if (this.worker === undefined) {
      const worker = openWorker(WORKER_OPTIONS);
      await worker.waitUntilReady().catch(async (error: unknown) => {
        // BullMQ would keep this failure for good.
        await worker.close(true);
        throw error;
      });
      if (this.isClosed) return void (await worker.close(true));
      this.worker = worker;
      await worker.startStalledCheckTimer();
    }
    const token = randomUUID();
    const job = await this.worker.getNextJob(token);
    // Until it is finished the tenant can't be offered again, so its executions are looked for only afterwards.
    await job?.moveToCompleted(undefined, token, false).catch(() => {});
    return job?.data.tenant;
  }

  async close(): Promise<void> {
    this.isClosed = true;
    const parts = await this.opening?.catch(() => undefined);
    await Promise.allSettled([this.worker?.close(true), parts?.queue.close()]);
    this.backend.close();
  }

  private open(): Promise<BullParts> {
    this.opening ??= this.backend.open().catch((error: unknown) => {
      this.opening = undefined;
      throw error;
    });
    return this.opening;
  }
}
