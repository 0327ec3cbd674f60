import { createParser } from "eventsource-parser";
import { NodeError } from "../../errors/node-error.js";
import { isObject } from "../../values/json.js";
import { tryParseJson } from "../../values/parse-json.js";
import type { Sieve } from "./dialect.js";
import { describe, invalidReply, isHtml, reportedFailure, statusFailure } from "./failures.js";
import type { Provider } from "./provider.js";

type Fetch = typeof globalThis.fetch;

/** The end of a response may come a packet after its last event, and its connection can then be used again. */
const LINGER_MS = 500;

/** Thrown through the SDK when a server that was asked for a stream has answered in one piece. */
export class WholeReply extends Error {}

/**
 * The `fetch` that the SDK gets for one call. It words all failures of HTTP, so that they read alike for every
 * provider.
 */
export class Transport {
  private reader: ReadableStreamDefaultReader<Uint8Array> | undefined;
  private whole: Response | undefined;
  /** The stream has said that it is over, though its server may leave it open. */
  private isDone = false;

  /** Without `sieve` no stream is expected. */
  constructor(
    private readonly provider: Provider,
    private readonly sieve?: Sieve,
  ) {}

  /** After a `WholeReply`, this gives that reply and sends nothing. */
  readonly fetch: Fetch = async (url, init) => {
    if (this.whole) return this.whole;
    // The SDK sends a header for the key even if there is none.
    const headers = Object.entries(init?.headers ?? {}).filter(([, value]) => value !== "");
    try {
      return await this.accept(await this.provider.fetch(url, { ...init, headers }));
    } catch (error) {
      throw this.explain(error);
    }
  };

  /** Ends the request, if it is still open. */
  close(): void {
    const cancel = (): void => void this.reader?.cancel().catch(() => {});
    if (this.isDone) setTimeout(cancel, LINGER_MS).unref();
    else cancel();
  }

  private async accept(response: Response): Promise<Response> {
    const { provider } = this;
    if (!response.ok) throw statusFailure(provider, response, await response.text());
    if (isHtml(response)) {
      await response.body?.cancel();
      throw invalidReply(provider, `answered with a web page. Is ${provider.baseUrl} the right base URL?`);
    }
    const isJson = /^application\/json/i.test(response.headers.get("content-type") ?? "");
    if (this.sieve && !isJson && response.body) return new Response(this.events(response.body));

    const text = await response.text();
    // Gateways report a failure of the model behind them with a 200.
    const body = text.includes('"error"') ? tryParseJson(text) : undefined;
    if (isObject(body) && body.error) throw reportedFailure(provider, body);
    if (!this.sieve) return new Response(text);
    this.whole = new Response(text);
    throw new WholeReply();
  }

  private events(body: ReadableStream<Uint8Array>): ReadableStream<Uint8Array> {
    const reader = body.getReader();
    this.reader = reader;
    const decoder = new TextDecoder();
    let passed = "";
    const parser = createParser({
      onEvent: ({ data }) => {
        if (data === "") return;
        this.isDone ||= data === "[DONE]";
        const event = tryParseJson(data);
        if (isObject(event) && event.error) throw reportedFailure(this.provider, event);
        const left = isObject(event) ? this.sieve?.(event) : null;
        if (left === undefined) return;
        const text = left === null || left === event ? data : JSON.stringify(left);
        passed += `data: ${text.replaceAll("\n", "\ndata: ")}\n\n`;
      },
    });

    const pull = async (controller: ReadableStreamDefaultController<Uint8Array>): Promise<void> => {
      try {
        while (passed === "") {
          if (this.isDone) return controller.close();
          const { done, value } = await reader.read();
          if (done) return controller.close();
          parser.feed(decoder.decode(value, { stream: true }));
        }
      } catch (error) {
        throw this.explain(error);
      }
      controller.enqueue(Buffer.from(passed));
      passed = "";
    };
    return new ReadableStream({ pull, cancel: () => this.close() });
  }

  private explain(error: unknown): unknown {
    if (!(error instanceof NodeError) || error.code !== "http.network") return error;
    return new NodeError("model.network", `${describe(this.provider)} gave no complete answer: ${error.message}`, {
      details: { provider: this.provider.name },
      retryable: true,
    });
  }
}
