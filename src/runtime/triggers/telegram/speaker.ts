import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { BotApi, TelegramError } from "../../../adapters/telegram/bot-api.js";
import { hasEnded } from "../../../engine/records.js";
import { NodeError } from "../../../errors/node-error.js";
import type { Plan } from "../../../graph/plan.js";
import { triggersOf } from "../../../nodes/triggers/triggers.js";
import type { Execution } from "../../../store/executions.js";
import type { Interaction } from "../../../store/interaction.js";
import { isObject, type JsonObject } from "../../../values/json.js";
import type { NodeRun } from "../../history/node-run.js";
import type { Log } from "../../log.js";
import { fillSecret } from "../trigger-fields.js";
import type { TriggerServices } from "../triggers.js";
import { type Chat, chatOf, choicesOf, isChatConversation, messagesTo, promptOf, replyOf } from "./messages.js";

/** The client for a version's bot, with the token as it is stored now. Undefined if the version has none. */
export async function apiOf(
  { secrets, httpOf }: TriggerServices,
  tenant: string,
  plan: Plan,
): Promise<BotApi | undefined> {
  const [trigger] = triggersOf(plan, "telegram");
  return (
    trigger && new BotApi(httpOf(tenant), trigger.apiUrl, (await fillSecret(secrets, tenant, trigger.token)).trim())
  );
}

/** One thing to say. Its name marks it as said. */
export interface Utterance {
  name: string;
  text: string;
  choices?: string[];
  /** Set while its run goes on, which may take longer than a mark is kept. */
  isLasting?: boolean;
  /** It is said only by a run without replies. */
  isOutput?: boolean;
}

/** Gives what follows the texts of the run's `reply` nodes, if anything. */
type Compose = () => Promise<Utterance | undefined>;

/** The chat has heard those that a retry reuses. */
function utterancesOf({ id, status }: Execution, replies: NodeRun[]): Promise<Utterance[]> {
  const isLasting = !hasEnded(status);
  const fresh = replies.filter(({ origin }) => origin !== "REUSED");
  return Promise.all(
    fresh.map(async (run) => ({ name: `reply ${id} ${run.seq}`, text: replyOf(await run.output()), isLasting })),
  );
}

/** A retry asks under the same id, and is a new question to the chat. */
function nameOf({ id, askedAt }: Interaction): string {
  return `question ${id} ${askedAt}`;
}

/** Says a run's replies, its questions and its outcome to its chat: each at least once, and in order within a chat. */
export class Speaker {
  private readonly queues = new Map<string, Promise<unknown>>();
  /** By execution, the `seq` of the last reply that is done with. It only saves reading: the marks have the last word. */
  private readonly saidUpTo = new LRUCache<string, number>({ max: 1000 });

  constructor(
    private readonly services: TriggerServices,
    private readonly log: Log,
    private readonly signal: AbortSignal,
  ) {}

  /** Rejects if it should be tried again. */
  reply(execution: Execution): Promise<void> | undefined {
    const { history } = this.services;
    return this.inTurn(execution, async () => {
      const name = `reply ${execution.id}`;
      if (execution.status === "SUCCEEDED")
        return { name, text: replyOf(await history.output(execution)), isOutput: true };
      // The message may quote other people's data, so a chat gets the code alone.
      const error = await history.error(execution);
      return execution.status === "FAILED" ? { name, text: `Sorry, that did not work (${error?.code}).` } : undefined;
    });
  }

  /** Says the new replies, and asks the oldest open question if it hasn't. Rejects if it should be tried again. */
  ask(execution: Execution): Promise<void> | undefined {
    return this.inTurn(execution, async () => {
      const [question] = await this.services.store.waits.questionsOf(execution);
      return (
        question && { name: nameOf(question), text: promptOf(question), choices: choicesOf(question), isLasting: true }
      );
    });
  }

  /** The open question that the chat has been asked, if there is one. */
  async findAsked(execution: Execution): Promise<Interaction | undefined> {
    // A question's mark is written just after it is sent, and a quick answer can come between.
    await this.queues.get(execution.workflowId + execution.conversationId);
    const { waits, telegramMarks } = this.services.store;
    const [question] = await waits.questionsOf(execution);
    const mark = question && (await telegramMarks.find(execution.tenant, `${nameOf(question)} 0`));
    return mark === undefined ? undefined : question;
  }

  async say(api: BotApi, tenant: string, chat: Chat, { name, text, choices, isLasting }: Utterance): Promise<void> {
    const { telegramMarks } = this.services.store;
    for (const [index, message] of messagesTo(chat, text, choices).entries()) {
      if ((await telegramMarks.find(tenant, `${name} ${index}`)) !== undefined) continue;
      if (!(await this.send(api, message))) return;
      await telegramMarks.put(tenant, `${name} ${index}`, "", isLasting);
    }
  }

  /** False if Telegram will never take it. */
  private async send(api: BotApi, message: JsonObject): Promise<boolean> {
    for (;;) {
      try {
        await api.sendMessage(message, this.signal);
        return true;
      } catch (error) {
        if (!(error instanceof TelegramError) || !(error.isFinal || error.retryAfterMs > 0)) throw error;
        if (error.isFinal) return this.giveUp(error);
        await sleep(error.retryAfterMs, undefined, { signal: this.signal });
      }
    }
  }

  private giveUp({ message }: Error): false {
    this.log.warn({ reason: message }, "A message to a Telegram chat was dropped.");
    return false;
  }

  private inTurn(execution: Execution, compose: Compose): Promise<void> | undefined {
    // A manual run may take over an earlier run's trigger, and must not speak to its chat.
    if (execution.mode !== "PRODUCTION" || !isChatConversation(execution.conversationId)) return undefined;
    const key = execution.workflowId + execution.conversationId;
    const spoken = (this.queues.get(key) ?? Promise.resolve()).then(() => this.speak(execution, compose));
    const queue: Promise<unknown> = spoken
      .catch(() => {})
      .then(() => this.queues.get(key) === queue && this.queues.delete(key));
    this.queues.set(key, queue);
    return spoken;
  }

  private async speak(execution: Execution, compose: Compose): Promise<void> {
    const { history } = this.services;
    // Whoever starts a run may name any conversation, but only the bot gives it this trigger.
    const trigger = await history.trigger(execution);
    if (!isObject(trigger) || trigger.type !== "telegram") return;
    const [message, last] = await Promise.all([history.input(execution), compose()]);
    // Read after that, since a question must not overtake a reply that came before it.
    const latest = await this.services.executions.get(execution);
    const replies = await history.replies(latest, this.saidUpTo.get(execution.id) ?? 0);
    const hasReplied = replies.length > 0 || this.saidUpTo.has(execution.id);
    const utterances = [
      ...(await utterancesOf(latest, replies)),
      ...(last && !(last.isOutput && hasReplied) ? [last] : []),
    ];
    const chat = isObject(message) ? chatOf(message) : undefined;
    if (chat && utterances.length > 0) await this.sayAll(execution, chat, utterances);
    const seq = replies.at(-1)?.seq;
    if (seq !== undefined) this.saidUpTo.set(execution.id, seq);
  }

  private async sayAll(execution: Execution, chat: Chat, utterances: Utterance[]): Promise<void> {
    const plan = await this.services.versions.planOf(execution);
    const api = await apiOf(this.services, execution.tenant, plan).catch((error: unknown) => {
      if (error instanceof NodeError || error instanceof TelegramError) return this.giveUp(error);
      throw error;
    });
    if (api) for (const utterance of utterances) await this.say(api, execution.tenant, chat, utterance);
  }
}
