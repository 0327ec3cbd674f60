import { LRUCache } from "lru-cache";
import { type ErrorCode, isRefusal, StepgraphError } from "../../errors/stepgraph-error.js";
import type { Holder } from "../../store/claims.js";
import { COMMITTED, type CommandRow } from "../../store/commands.js";
import { isTransient } from "../../store/drivers/errors.js";
import { newId, type Ref } from "../../store/ids.js";
import type { Store } from "../../store/store.js";
import type { Limits } from "../../values/limits.js";
import { Bell } from "../bell.js";
import { Coalescer } from "../coalescer.js";
import { carryOut, mayHaveHappened } from "../commander.js";
import type { Command } from "../commands.js";
import { Fenced } from "../commit/group-commit.js";
import type { Hub } from "../hub.js";
import { describeFault, type Log } from "../log.js";
import type { Residents } from "../residents.js";

/** The outcome of a command that came to an instance which no longer runs the execution. Any other is a refusal. */
const MOVED = "moved";

/** How often a sender looks whether the execution has gone to another owner. */
const POLL_MS = 250;

export interface MailOptions {
  store: Store;
  hub: Hub;
  residents: Residents;
  limits: Limits;
  /** A sender gives up after this long. */
  patienceMs: number;
  log: Log;
}

/** Whether the command was carried out. Throws its refusal. */
function judge(outcome: string | undefined): boolean {
  if (outcome === undefined || outcome === MOVED) return false;
  if (outcome === COMMITTED) return true;
  const [code, message] = JSON.parse(outcome) as [ErrorCode, string];
  throw new StepgraphError(code, message);
}

/**
 * Carries commands to the instance that runs their execution. A command is stored for one owner and epoch, and marked
 * as done by the commit of its records. So once that owner is fenced out, the row tells whether to send it again.
 */
export class Mail {
  private readonly reading = new Coalescer();
  /** A read may have begun before the commit that marks one as done. */
  private readonly seen = new LRUCache<string, true>({ maxSize: 10_000, sizeCalculation: () => 1 });

  constructor(private readonly options: MailOptions) {
    const { hub, store } = options;
    hub.watch(store.instance, () => this.readInbox());
  }

  /** False if the holder no longer runs the execution, and has not carried the command out. */
  async forward(ref: Ref, holder: Holder, command: Command): Promise<boolean> {
    const { store, hub, residents, patienceMs } = this.options;
    const id = newId();
    const bell = new Bell();
    const unwatch = hub.watch(id, bell.ring);
    try {
      await store.commands.put(id, ref, holder, JSON.stringify(command));
      const deadline = performance.now() + patienceMs;
      while (performance.now() < deadline && !residents.isClosed) {
        hub.announce(holder.owner);
        await bell.sleep(POLL_MS);
        const outcome = await store.commands.collect(id);
        if (outcome !== undefined) return judge(outcome);
        if (await store.claims.isStillHeld(ref, holder)) continue;
        return judge(await store.commands.collect(id, { evenIfOpen: true }));
      }
      const outcome = await store.commands.collect(id, { evenIfOpen: true });
      if (outcome === undefined) throw mayHaveHappened();
      return judge(outcome);
    } catch (error) {
      // Once it is stored the holder needs nothing more from us, so a plain "try again" could have it done twice.
      throw isTransient(error) ? mayHaveHappened() : error;
    } finally {
      unwatch();
    }
  }

  /** Should the read fail, the senders ask again. */
  private readInbox(): void {
    const { store, residents } = this.options;
    if (residents.isClosed) return;
    const read = async (): Promise<void> => {
      for (const row of await store.commands.listOpen()) if (!this.seen.has(row.id)) void this.handle(row);
    };
    this.reading.run("inbox", read).catch(() => {});
  }

  private async handle(row: CommandRow): Promise<void> {
    const { store, hub, log } = this.options;
    this.seen.set(row.id, true);
    try {
      const outcome = await this.outcomeOf(row);
      if (outcome !== COMMITTED) await store.commands.settle(row.id, outcome).catch(() => this.seen.delete(row.id));
    } catch (error) {
      // Its commit may yet be taken, or have been. Either way the row will tell the sender.
      if (!(error instanceof Fenced || error instanceof StepgraphError)) {
        log.error({ executionId: row.executionId, ...describeFault(error) }, "A command could not be carried out.");
      }
    }
    hub.announce(row.id);
  }

  private async outcomeOf({ id, tenant, executionId, epoch, body }: CommandRow): Promise<string> {
    const { residents, limits } = this.options;
    const runner = await residents.findOwn({ tenant, id: executionId });
    if (runner === undefined || runner.isClosed || runner.journal.epoch !== epoch) return MOVED;
    try {
      return (await carryOut(runner, JSON.parse(body) as Command, limits, id)) ? COMMITTED : MOVED;
    } catch (error) {
      if (isRefusal(error)) return JSON.stringify([error.code, error.message]);
      throw error;
    }
  }
}
