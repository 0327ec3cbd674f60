const BLANK_LINES = ["\n\n", "\n\r\n", "\r\r"];

export function isEventStream({ headers }: Response): boolean {
  return /^text\/event-stream/i.test(headers.get("content-type") ?? "");
}

/**
 * The same reply, but it fails once a message in it passes `maxBytes`. A message is one event of an event stream, since
 * a single stream may carry all of a session's, and else the whole body.
 */
export function boundedReply(reply: Response, maxBytes: number, tooLarge: () => Error): Response {
  if (reply.body === null) return reply;
  const hasEvents = isEventStream(reply);
  let size = 0;
  const meter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller): void {
      const bytes = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
      const ends = hasEvents ? BLANK_LINES.filter((blank) => bytes.includes(blank)) : [];
      size += Math.min(bytes.length, ...ends.map((blank) => bytes.indexOf(blank)));
      if (size > maxBytes) throw tooLarge();
      if (ends.length > 0) size = bytes.length - Math.max(...ends.map((blank) => bytes.lastIndexOf(blank)));
      controller.enqueue(chunk);
    },
  });
  return new Response(reply.body.pipeThrough(meter), reply);
}
