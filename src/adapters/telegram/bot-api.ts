import { NodeError } from "../../errors/node-error.js";
import type { HttpClient } from "../../graph/http-client.js";
import { isObject, type Json, type JsonObject } from "../../values/json.js";
import { parseJson } from "../../values/parse-json.js";

/** How long Telegram may hold a poll open. */
const POLL_SECONDS = 25;

/** How long any call may take beyond that. */
const TIMEOUT_MS = 15_000;

const TOKEN = /^(\d+):[\w-]+$/;

export interface Update {
  id: number;
  /** Undefined for an update of another kind. Some still come just after the kinds were narrowed. */
  message: JsonObject | undefined;
}

/** A call that failed. Its message never holds the token, which is a part of every URL. */
export class TelegramError extends Error {
  override readonly name = "TelegramError";

  constructor(
    message: string,
    /** Whether the same call would be refused again, as one to a chat that has blocked the bot is. */
    readonly isFinal: boolean,
    readonly retryAfterMs = 0,
  ) {
    super(message);
  }
}

function refusalOf(method: string, status: number, reply: JsonObject): TelegramError {
  const { description, parameters } = reply;
  const seconds = isObject(parameters) && typeof parameters.retry_after === "number" ? parameters.retry_after : 0;
  const isFinal = status >= 400 && status < 500 && status !== 429;
  return new TelegramError(
    `${method} answered ${status}: ${description ?? "no reason given"}`,
    isFinal,
    seconds * 1000,
  );
}

/** The two calls of the Telegram Bot API that a trigger needs. */
export class BotApi {
  /** The part of the token before the colon. It is public, and stays when the token is replaced. */
  readonly botId: string;

  constructor(
    private readonly http: HttpClient,
    private readonly apiUrl: string,
    private readonly token: string,
  ) {
    const botId = TOKEN.exec(token)?.[1];
    if (botId === undefined) throw new TelegramError("The token is not of the form 123456:ABC-DEF.", true);
    this.botId = botId;
  }

  /** Waits for new messages. An offset confirms all updates below it, and Telegram then forgets them. */
  async getUpdates(offset: number | undefined, signal: AbortSignal): Promise<Update[]> {
    const parameters = { ...(offset !== undefined && { offset }), timeout: POLL_SECONDS, allowed_updates: ["message"] };
    const result = await this.call("getUpdates", parameters, signal, POLL_SECONDS * 1000 + TIMEOUT_MS);
    return (Array.isArray(result) ? result : []).filter(isObject).flatMap(({ update_id: id, message }) => {
      return typeof id === "number" ? [{ id, message: isObject(message) ? message : undefined }] : [];
    });
  }

  async sendMessage(parameters: JsonObject, signal: AbortSignal): Promise<void> {
    await this.call("sendMessage", parameters, signal, TIMEOUT_MS);
  }

  private async call(method: string, parameters: JsonObject, signal: AbortSignal, timeoutMs: number): Promise<Json> {
    signal.throwIfAborted();
    // `AbortSignal.any` would leave a trace of every call on the caller's signal, which lives as long as the bot.
    const call = new AbortController();
    const abort = (): void => call.abort();
    const timer = setTimeout(abort, timeoutMs);
    signal.addEventListener("abort", abort);
    let status: number;
    let reply: Json;
    try {
      const url = new URL(`${this.apiUrl.replace(/\/$/, "")}/bot${this.token}/${method}`);
      const request = { url, method: "POST", headers: { "content-type": "application/json" }, signal: call.signal };
      const answer = await this.http.request({ ...request, body: JSON.stringify(parameters) });
      status = answer.status;
      reply = parseJson(new TextDecoder().decode(answer.body));
    } catch (error) {
      const reason = error instanceof NodeError ? error.code : call.signal.aborted ? "no answer in time" : "no JSON";
      throw new TelegramError(`${method} failed: ${reason}`, false);
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", abort);
    }
    if (isObject(reply) && reply.ok === true) return reply.result ?? null;
    throw refusalOf(method, status, isObject(reply) ? reply : {});
  }
}
