import type { Readable } from "node:stream";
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

export function decodeBody(bytes: Buffer): string {
  try {
    return utf8.decode(bytes);
  } catch {
    throw new StepgraphError("BAD_USER_INPUT", "The request's body is not UTF-8. Send it in that encoding.");
  }
}
