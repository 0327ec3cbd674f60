import type { IncomingMessage } from "node:http";
import { Readable } from "node:stream";
import type { ReadableStream } from "node:stream/web";
import { StepgraphError } from "../errors/stepgraph-error.js";
import { describeLimit, type Limits } from "../values/limits.js";
import { HttpRefusal } from "./refusal.js";

const utf8 = new TextDecoder("utf-8", { fatal: true });

export function checkBodySize(bytes: number, limits: Limits): void {
  if (bytes > limits.maxBodyBytes) throw tooLarge(limits);
}

function tooLarge(limits: Limits): HttpRefusal {
  const message = `The request's body is larger than ${describeLimit(limits, "maxBodyBytes")}.`;
  return new HttpRefusal(413, "LIMIT_EXCEEDED", message);
}

/**
 * Rejects as soon as the body passes the limit. The rest is then thrown away as it comes: closing the connection
 * instead would reset it, and a client that is still sending would never see the refusal.
 */
export function readBody(body: Readable, limits: Limits): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    const take = (chunk: Buffer): void => {
      size += chunk.length;
      chunks.push(chunk);
      if (size <= limits.maxBodyBytes) return;
      body.off("data", take);
      chunks.length = 0;
      reject(tooLarge(limits));
    };
    body.on("data", take);
    body.on("end", () => resolve(chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks)));
    body.on("error", () => reject(new StepgraphError("BAD_USER_INPUT", "The request's body was cut off.")));
  });
}

/** The body of one of Yoga's requests. `req` is there unless it came through `fetch`. */
export async function bytesOf(request: Request, req: IncomingMessage | undefined, limits: Limits): Promise<Buffer> {
  checkBodySize(Number(request.headers.get("content-length")), limits);
  // The host's middleware has read it, and Yoga has found where that put it.
  if (req?.readableEnded) return Buffer.from(await request.arrayBuffer());
  return readBody(req ?? (request.body ? Readable.fromWeb(request.body as ReadableStream) : Readable.from([])), limits);
}

export function decodeBody(bytes: Buffer): string {
  try {
    return utf8.decode(bytes);
  } catch {
    throw new StepgraphError("BAD_USER_INPUT", "The request's body is not UTF-8. Send it in that encoding.");
  }
}
