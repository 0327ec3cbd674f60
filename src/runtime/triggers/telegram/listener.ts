import { setTimeout as sleep } from "node:timers/promises";
import { type BotApi, TelegramError } from "../../../adapters/telegram/bot-api.js";
import { NodeError } from "../../../errors/node-error.js";
import { isRefusal } from "../../../errors/stepgraph-error.js";
import type { Execution } from "../../../store/executions.js";
import type { Interaction } from "../../../store/interaction.js";
import type { JsonObject } from "../../../values/json.js";
import { isObject } from "../../../values/json.js";
import { telegramUser } from "../../access/actor.js";
import { describeFault, type Log } from "../../log.js";
import type { Workflow } from "../../services/workflows.js";
import type { TriggerServices } from "../triggers.js";
import { answerOf, type Chat, chatOf, choicesOf, conversationIdOf } from "./messages.js";
import { apiOf, type Speaker } from "./speaker.js";

const FIRST_PAUSE_MS = 500;
const MAX_PAUSE_MS = 30_000;
const SWEEP_PAGE = 200;

/** The note on an update that starts a run. That on an answer is its question's id. */
const STARTS_RUN = "run";

interface Incoming {
  api: BotApi;
  updateId: number;
  chat: Chat;
  message: JsonObject;
  /** Names the update among all of the tenant's. */
  name: string;
}

/** Polls for the messages to one published workflow's bot. An update is confirmed only once what it did is stored. */
export class Listener {
  /** Set while a question may be open that its chat has not been asked. */
  owesQuestions = true;
  private offset: number | undefined;
  private botId: string | undefined;

  constructor(
    private readonly workflow: Workflow,
    private readonly services: TriggerServices,
    private readonly speaker: Speaker,
    private readonly log: Log,
  ) {}

  async listen(signal: AbortSignal): Promise<void> {
    for (let failures = 0; !signal.aborted; ) {
      try {
        await this.poll(signal);
        failures = 0;
      } catch (error) {
        if (signal.aborted) return;
        const isKnown = error instanceof TelegramError || error instanceof NodeError;
        const why = isKnown ? { reason: error.message } : describeFault(error);
        this.log.warn({ workflowId: this.workflow.id, ...why }, "A Telegram bot could not be served; trying again.");
        const pause = Math.min(FIRST_PAUSE_MS * 2 ** failures++, MAX_PAUSE_MS);
        await sleep(Math.max(pause, error instanceof TelegramError ? error.retryAfterMs : 0), undefined, {
          signal,
        }).catch(() => {});
      }
    }
  }

  private async poll(signal: AbortSignal): Promise<void> {
    const { tenant, id: workflowId, publishedVersion } = this.workflow;
    const { plan } = await this.services.versions.get({ tenant, workflowId, number: publishedVersion as number });
    const api = await apiOf(this.services, tenant, plan);
    if (api === undefined || !plan.runnable)
      throw new TelegramError("The version no longer fits its node types.", true);
    // Another bot's offset would confirm updates that nobody has seen.
    if (api.botId !== this.botId) this.offset = undefined;
    this.botId = api.botId;
    if (this.owesQuestions) await this.askOwedQuestions();

    const updates = await api.getUpdates(this.offset, signal);
    // All below the offset are confirmed now. Keeping it would lose the next update, should its id start anew and lower.
    this.offset = undefined;
    for (const { id: updateId, message } of updates) {
      if (signal.aborted) return;
      const chat = message && chatOf(message);
      if (message && chat) await this.take({ api, updateId, chat, message, name: `update ${api.botId} ${updateId}` });
      this.offset = updateId + 1;
    }
  }

  private async askOwedQuestions(): Promise<void> {
    const { tenant, id: workflowId } = this.workflow;
    const query = { tenant, workflowId, status: ["RUNNING", "WAITING"] as const, limit: SWEEP_PAGE };
    this.owesQuestions = false;
    try {
      for (let before: string | undefined, isLast = false; !isLast; ) {
        const page = await this.services.store.executions.list({ ...query, before });
        await Promise.all(page.map((execution) => this.speaker.ask(execution)));
        before = page.at(-1)?.id;
        isLast = page.length < SWEEP_PAGE;
      }
    } catch (error) {
      this.owesQuestions = true;
      throw error;
    }
  }

  /** What the update is for is stored first, so that a repeat of an answer is never taken for a new turn. */
  private async take(incoming: Incoming): Promise<void> {
    const { tenant } = this.workflow;
    const turn = await this.currentTurn(incoming.chat);
    const question = turn && (await this.speaker.findAsked(turn));
    const purpose = await this.services.store.telegramMarks.put(tenant, incoming.name, question?.id ?? STARTS_RUN);
    if (purpose === STARTS_RUN) await this.startTurn(incoming);
    else if (turn && question?.id === purpose) await this.answer(incoming, turn, question);
  }

  private async currentTurn(chat: Chat): Promise<Execution | undefined> {
    const { tenant, id: workflowId } = this.workflow;
    const { conversations, executions } = this.services.store;
    const row = await conversations.find({ tenant, workflowId, mode: "PRODUCTION", id: conversationIdOf(chat) });
    return row?.current ? executions.find({ tenant, id: row.current }) : undefined;
  }

  private async startTurn({ api, updateId, chat, message, name }: Incoming): Promise<void> {
    const { tenant, id: workflowId } = this.workflow;
    try {
      await this.services.executions.start(tenant, {
        workflowId,
        input: message,
        trigger: { type: "telegram", botId: api.botId, updateId, chatId: chat.chatId },
        conversationId: conversationIdOf(chat),
        idempotencyKey: `telegram ${name} ${message.date}`,
      });
    } catch (error) {
      // CONFLICT: it was unpublished just now, and the message should stay with Telegram.
      if (!isRefusal(error) || error.code === "CONFLICT") throw error;
      await this.speaker.say(api, tenant, chat, { name: `refusal ${name}`, text: "Sorry, I can't take that message." });
    }
  }

  private async answer({ api, chat, message, name }: Incoming, turn: Execution, question: Interaction): Promise<void> {
    const text = [message.text, message.caption].find((value) => typeof value === "string");
    const correct = (problem: string): Promise<void> =>
      this.speaker.say(api, turn.tenant, chat, {
        name: `refusal ${name}`,
        text: problem,
        choices: choicesOf(question),
      });
    if (text === undefined) return correct("Please answer in text.");
    const by = telegramUser(isObject(message.from) ? message.from.id : undefined);
    try {
      await this.services.questions.answer(turn, { interactionId: question.id, answer: answerOf(question, text), by });
    } catch (error) {
      if (!isRefusal(error)) throw error;
      await correct(error.message);
    }
  }
}
