import { isUtf8 } from "node:buffer";
import { unescape as percentDecode } from "node:querystring";
import { decodeExtended, parse } from "content-disposition";

export const UNKNOWN_TYPE = "application/octet-stream";

const MEDIA_TYPE = /^[\w!#$&^.+-]+\/[\w!#$&^.+-]+ *(?:;[\x20-\x7e]*)?$/;
const ESCAPED_NON_ASCII = /%[c-f][\da-f]%[89ab][\da-f]/i;

/** A file's type comes from outside, so only one that is well formed goes into a header or a reference. */
export function safeMediaType(type: string | null | undefined): string {
  return type && MEDIA_TYPE.test(type) ? type : UNKNOWN_TYPE;
}

/** A name without folders or control characters, so that it is safe to save under. Empty if nothing is left. */
export function plainName(name: string): string {
  const last = name.split(/[/\\]/).at(-1) ?? "";
  const plain = last.replaceAll(/\p{Cc}/gu, "").trim();
  return plain === "." || plain === ".." ? "" : plain.toWellFormed();
}

/** The name that a reply gives its file, or else the end of the URL's path. */
export function nameOfReply(disposition: string | undefined, url: URL): string {
  const lastSegment = url.pathname.split("/").findLast(Boolean) ?? "";
  return plainName(nameIn(disposition ?? "")) || plainName(percentDecode(lastSegment)) || "download";
}

/** Beside RFC 6266's `filename*`, servers put raw or percent-encoded UTF-8 in `filename`, and browsers read both. */
function nameIn(disposition: string): string {
  const bytes = Buffer.from(disposition, "latin1");
  const { parameters } = parse(isUtf8(bytes) ? bytes.toString() : disposition, { extended: false });
  const { filename = "", "filename*": extended = "" } = parameters;
  return decodeExtended(extended) ?? (ESCAPED_NON_ASCII.test(filename) ? percentDecode(filename) : filename);
}
