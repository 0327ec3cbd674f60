import { constants } from "node:buffer";
import { promisify } from "node:util";
import { brotliDecompress, gunzip, inflate, inflateRaw } from "node:zlib";
import { NodeError } from "../../errors/node-error.js";
import { messageOf } from "../../errors/stepgraph-error.js";
import type { Limits } from "../../values/limits.js";
import { codeOf, replyTooLarge } from "./failures.js";

export const ACCEPTED_ENCODINGS = "gzip, deflate, br";

/** Each layer may expand to the whole limit, so their number bounds the work. */
const MAX_LAYERS = 3;
const ZLIB_METHOD_DEFLATE = 8;

type Decoder = (body: Uint8Array, options: { maxOutputLength: number }) => Promise<Uint8Array>;

const DECODERS = new Map<string, Decoder>([
  ["gzip", promisify(gunzip)],
  ["x-gzip", promisify(gunzip)],
  ["br", promisify(brotliDecompress)],
  // The standard wraps deflate in a zlib header, and some servers leave that off.
  ["deflate", (body, options) => promisify(hasZlibHeader(body) ? inflate : inflateRaw)(body, options)],
  ["zstd", () => Promise.reject(new Error(`only ${ACCEPTED_ENCODINGS} are supported`))],
]);

/** Undoes a `Content-Encoding`. Labels that name no compression, such as `identity` or `utf-8`, are passed over. */
export async function decodeContent(body: Uint8Array, header: string | string[], limits: Limits): Promise<Uint8Array> {
  const layers = String(header).toLowerCase().split(",");
  if (layers.length > MAX_LAYERS) {
    throw new NodeError("http.reply", `the reply has more than ${MAX_LAYERS} content encodings.`);
  }

  const options = { maxOutputLength: Math.min(limits.maxValueBytes, constants.MAX_LENGTH) };
  let decoded = body;
  for (const layer of layers.map((label) => label.trim()).reverse()) {
    try {
      decoded = (await DECODERS.get(layer)?.(decoded, options)) ?? decoded;
    } catch (error) {
      if (codeOf(error) === "ERR_BUFFER_TOO_LARGE") throw replyTooLarge(limits);
      throw new NodeError("http.reply", `the reply could not be decoded as ${layer}: ${messageOf(error)}.`);
    }
  }
  return decoded;
}

function hasZlibHeader(body: Uint8Array): boolean {
  return ((body[0] ?? 0) & 0x0f) === ZLIB_METHOD_DEFLATE;
}
