import { constants } from "node:buffer";
import { pipeline, Readable, type Transform } from "node:stream";
import { promisify } from "node:util";
import {
  brotliDecompress,
  createBrotliDecompress,
  createGunzip,
  createInflate,
  createInflateRaw,
  gunzip,
  inflate,
  inflateRaw,
} from "node:zlib";
import { NodeError } from "../../errors/node-error.js";
import { messageOf } from "../../errors/stepgraph-error.js";
import type { Limits } from "../../values/limits.js";
import { codeOf, replyTooLarge } from "./failures.js";

export const ACCEPTED_ENCODINGS = "gzip, deflate, br";

/** Each layer may expand to the whole limit, so their number bounds the work. */
const MAX_LAYERS = 3;
const ZLIB_METHOD_DEFLATE = 8;

interface Decoder {
  whole(body: Uint8Array, options: { maxOutputLength: number }): Promise<Uint8Array>;
  stream(): Transform;
}

const GZIP: Decoder = { whole: promisify(gunzip), stream: createGunzip };
const BROTLI: Decoder = { whole: promisify(brotliDecompress), stream: createBrotliDecompress };
const DEFLATE: Decoder = { whole: promisify(inflate), stream: createInflate };
const RAW_DEFLATE: Decoder = { whole: promisify(inflateRaw), stream: createInflateRaw };

/** Each picks its decoder by the body's first bytes. */
const DECODERS = new Map<string, (start: Uint8Array) => Decoder>([
  ["gzip", () => GZIP],
  ["x-gzip", () => GZIP],
  ["br", () => BROTLI],
  // The standard wraps deflate in a zlib header, and some servers leave that off.
  ["deflate", (start) => (hasZlibHeader(start) ? DEFLATE : RAW_DEFLATE)],
  [
    "zstd",
    () => {
      throw new Error(`only ${ACCEPTED_ENCODINGS} are supported`);
    },
  ],
]);

interface Layer {
  label: string;
  decoderFor(start: Uint8Array): Decoder;
}

/** Outermost first. Labels that name no compression, such as `identity` or `utf-8`, are passed over. */
function layersOf(header: string | string[]): Layer[] {
  const labels = String(header).toLowerCase().split(",");
  if (labels.length > MAX_LAYERS) {
    throw new NodeError("http.reply", `the reply has more than ${MAX_LAYERS} content encodings.`);
  }
  return labels.reverse().flatMap((label) => {
    const decoderFor = DECODERS.get(label.trim());
    return decoderFor ? [{ label: label.trim(), decoderFor }] : [];
  });
}

function undecodable({ label }: Layer, error: unknown): NodeError {
  return new NodeError("http.reply", `the reply could not be decoded as ${label}: ${messageOf(error)}.`);
}

/** Undoes a `Content-Encoding`. */
export async function decodeContent(body: Uint8Array, header: string | string[], limits: Limits): Promise<Uint8Array> {
  const options = { maxOutputLength: Math.min(limits.maxValueBytes, constants.MAX_LENGTH) };
  let decoded = body;
  for (const layer of layersOf(header)) {
    try {
      decoded = await layer.decoderFor(decoded).whole(decoded, options);
    } catch (error) {
      throw codeOf(error) === "ERR_BUFFER_TOO_LARGE" ? replyTooLarge(limits) : undecodable(layer, error);
    }
  }
  return decoded;
}

/** The same for a body that is still arriving. The caller destroys `body` when it wants no more. */
export function decodeStream(body: Readable, header: string | string[]): Readable {
  return layersOf(header).reduce(
    (source, layer) => Readable.from(decodeLayer(source, layer), { objectMode: false }),
    body,
  );
}

async function* decodeLayer(source: Readable, layer: Layer): AsyncIterable<Uint8Array> {
  const chunks: AsyncIterableIterator<Uint8Array> = source[Symbol.asyncIterator]();
  const first = await chunks.next();
  if (first.done) return;
  let sourceFailure: unknown;
  try {
    const decoder = layer.decoderFor(first.value).stream();
    decoder.write(first.value);
    source.once("error", (error) => {
      sourceFailure = error;
    });
    // A failure of either end reaches the reader through the decoder.
    yield* pipeline(chunks, decoder, () => {});
  } catch (error) {
    throw sourceFailure ?? undecodable(layer, error);
  }
}

function hasZlibHeader(body: Uint8Array): boolean {
  return ((body[0] ?? 0) & 0x0f) === ZLIB_METHOD_DEFLATE;
}
