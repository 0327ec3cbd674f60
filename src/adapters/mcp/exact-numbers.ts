import { isObject } from "../../values/json.js";
import { tryParseJson } from "../../values/parse-json.js";

const MAY_BE_LARGE = /\d{16}/;
/** In a pattern a dot also stops at U+2028, which JSON may hold. */
const DATA_LINE = /(?<![^\r\n])data:([^\r\n]*)/g;

/**
 * The message with each integer beyond 2^53 in quotes, if it is a tool's structured result. The SDK reads it with
 * `JSON.parse`, which would round a long id. In a list of tools such a number is a schema's bound, and stays one.
 */
export function withExactNumbers(text: string): string {
  const message = MAY_BE_LARGE.test(text) ? tryParseJson(text) : undefined;
  const isResult = isObject(message) && isObject(message.result) && "structuredContent" in message.result;
  return isResult ? JSON.stringify(message) : text;
}

/** The same for each message of an event stream. */
export function eventsWithExactNumbers(events: ReadableStream<BufferSource>): ReadableStream<Uint8Array> {
  let unfinished = "";
  const byLines = new TransformStream<string, string>({
    transform(piece, controller): void {
      const end = Math.max(piece.lastIndexOf("\n"), piece.lastIndexOf("\r")) + 1;
      if (end > 0) {
        const lines = unfinished + piece.slice(0, end);
        controller.enqueue(lines.replace(DATA_LINE, (_, data: string) => `data:${withExactNumbers(data)}`));
        unfinished = "";
      }
      unfinished += piece.slice(end);
    },
  });
  return events.pipeThrough(new TextDecoderStream()).pipeThrough(byLines).pipeThrough(new TextEncoderStream());
}
