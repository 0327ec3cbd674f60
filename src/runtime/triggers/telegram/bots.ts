import type { Execution } from "../../../store/executions.js";
import { Bell } from "../../bell.js";
import { type Commit, TALK, UNASKED } from "../../hub.js";
import { describeFault, type Log } from "../../log.js";
import type { TriggerServices } from "../triggers.js";
import { Listener } from "./listener.js";
import { Speaker } from "./speaker.js";

/** Looks this often in any case, for what another process has published. */
const POLL_MS = 5000;
const CLEANING_MS = 60 * 60 * 1000;

interface Bot {
  version: number | null;
  listener: Listener;
  stop(): Promise<void>;
}

/** Keeps a listener going for each workflow whose published version has a Telegram trigger. */
export class TelegramBots {
  private readonly bots = new Map<string, Bot>();
  private readonly closing = new AbortController();
  private readonly speaker: Speaker;
  private readonly bell = new Bell();
  private watching: Promise<void> | undefined;
  private unwatch: (() => void) | undefined;
  private cleanedAt = 0;

  constructor(
    private readonly services: TriggerServices,
    private readonly log: Log,
  ) {
    this.speaker = new Speaker(services, log, this.closing.signal);
    // A change of instances wakes this too: one that died or left may not have asked.
    services.hub.watch(UNASKED, () => {
      for (const { listener } of this.bots.values()) listener.owesQuestions = true;
    });
  }

  start(): void {
    this.watching ??= this.watch();
  }

  /** Looks at what is published again now. */
  nudge(): void {
    this.bell.ring();
  }

  /** A follow-up of every ended execution. */
  reply(execution: Execution): Promise<void> | undefined {
    return this.speaker.reply(execution);
  }

  async close(): Promise<void> {
    this.closing.abort();
    this.nudge();
    await this.watching;
    this.unwatch?.();
    await Promise.all([...this.bots.values()].map((bot) => bot.stop()));
  }

  private async watch(): Promise<void> {
    while (!this.closing.signal.aborted) {
      await this.matchPublished().catch((error: unknown) => {
        if (!this.closing.signal.aborted) this.log.warn(describeFault(error), "The Telegram bots could not be listed.");
      });
      await this.bell.sleep(POLL_MS);
    }
  }

  private async matchPublished(): Promise<void> {
    const { store, hub } = this.services;
    const published = new Map((await store.workflows.listListening()).map((workflow) => [workflow.id, workflow]));
    // Telegram gives a bot's updates to one listener at a time. Any worker speaks for the turns that it runs.
    const leads = this.services.leads();
    for (const [id, bot] of this.bots) {
      if (leads && published.get(id)?.publishedVersion === bot.version) continue;
      this.bots.delete(id);
      await bot.stop();
    }
    if (published.size === 0) return;

    this.unwatch ??= hub.watch(TALK, (append) => append && this.askNext(append));
    if (!leads) return;
    for (const [id, workflow] of published) {
      if (this.bots.has(id)) continue;
      const listener = new Listener(workflow, this.services, this.speaker, this.log);
      const stopping = new AbortController();
      const listening = listener.listen(stopping.signal);
      const stop = (): Promise<void> => {
        stopping.abort();
        return listening;
      };
      this.bots.set(id, { version: workflow.publishedVersion, listener, stop });
    }
    if (Date.now() - this.cleanedAt < CLEANING_MS) return;
    this.cleanedAt = Date.now();
    await store.telegramMarks.deleteExpired();
  }

  /** A reply was made, or a wait began or ended, in a chat's turn or in a child of one. */
  private askNext({ execution }: Commit): void {
    const { tenant, parent } = execution;
    const ask = async (): Promise<void> => {
      const turn = parent
        ? await this.services.executions.find({ tenant, id: parent.ancestors[0] as string })
        : execution;
      if (turn) await this.speaker.ask(turn);
    };
    ask().catch(() => this.services.hub.announce(UNASKED));
  }
}
