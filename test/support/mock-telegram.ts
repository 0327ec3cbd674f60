import { setTimeout as sleep } from "node:timers/promises";
import type { MockAnswer, MockService } from "./mock-service.js";

export const BOT_TOKEN = "4711:hunter2-hunter2_hunter2";

/** `getUpdates` and `sendMessage`, with the Bot API's rules on offsets and on the length of a text. */
export function mockTelegram(mock: MockService) {
  let nextId = 100;
  const telegram = {
    /** The updates that no offset has confirmed. */
    pending: [] as { update_id: number; message: object }[],
    sent: [] as { chat_id: number; text: string; message_thread_id?: number; reply_markup?: object }[],
    /** The answers to the next `sendMessage` calls. */
    refusals: [] as MockAnswer[],
    texts: () => telegram.sent.map(({ text }) => text),

    write(text: string | undefined, chatId = 1, more = {}) {
      const update = {
        update_id: nextId++,
        message: { message_id: nextId, date: 1, chat: { id: chatId }, text, ...more },
      };
      telegram.pending.push(update);
      return update;
    },
    numberFrom(id: number) {
      nextId = id;
    },
  };

  mock.on(`/bot${BOT_TOKEN}/getUpdates`, async (call) => {
    const { offset = 0 } = JSON.parse(call.body);
    telegram.pending = telegram.pending.filter((update) => update.update_id >= offset);
    for (let waited = 0; waited < 20 && telegram.pending.length === 0 && !call.aborted; waited++) await sleep(10);
    return { json: { ok: true, result: telegram.pending } };
  });
  mock.on(`/bot${BOT_TOKEN}/sendMessage`, ({ body }) => {
    const message = JSON.parse(body);
    if (telegram.refusals.length > 0) return telegram.refusals.shift();
    if (message.text.trim() === "" || message.text.length > 4096) return refusal(400, "Bad Request: bad length");
    telegram.sent.push(message);
    return { json: { ok: true, result: {} } };
  });
  return telegram;
}

export function refusal(status: number, description: string, parameters?: object): MockAnswer {
  return { status, json: { ok: false, error_code: status, description, parameters } };
}
