import { isUtf8 } from "node:buffer";
import { isObject, type Json, type JsonObject, setOwn } from "../../values/json.js";

const MASK = "***";

/** Shorter runs of base64 occur by chance. */
const MIN_BASE64_LENGTH = 8;

/** Inside longer base64, as in basic auth, a secret has one of three spellings, by where it starts. */
function base64Spellings(secret: string): string[] {
  const bytes = Buffer.from(secret);
  return [0, 1, 2].map((shift) => {
    const encoded = Buffer.concat([Buffer.alloc(shift), bytes]).toString("base64");
    return encoded.slice(Math.ceil((shift * 4) / 3), Math.floor(((shift + bytes.length) * 4) / 3));
  });
}

/** Shorter parts of a URL, such as `/v1`, are no secret by themselves and occur by chance. */
const MIN_URL_PART_LENGTH = 16;

/** A secret that is a whole URL, as a chat's webhook is, gets taken apart: errors and services name its path. */
function urlParts(secret: string): string[] {
  if (!URL.canParse(secret)) return [];
  const { host, pathname, search, password } = new URL(secret);
  const parts = [pathname, search.slice(1), password].filter((part) => part.length >= MIN_URL_PART_LENGTH);
  return host !== "" && pathname.length > 1 ? [host + pathname, ...parts] : parts;
}

/** Shorter values in a JSON secret, such as its `type`, are no secret by themselves and occur by chance. */
const MIN_JSON_PART_LENGTH = 8;

/** A secret that is JSON text is parsed where a field wants an object, and its values then travel one by one. */
function jsonParts(secret: string): string[] {
  const parts: string[] = [];
  if (!/^\s*[[{]/.test(secret)) return parts;
  try {
    JSON.parse(secret, (_key, value: unknown) => {
      if (typeof value === "string" || typeof value === "number") parts.push(String(value));
      return value;
    });
  } catch {
    return [];
  }
  return parts.filter((part) => part.length >= MIN_JSON_PART_LENGTH && part.isWellFormed());
}

/** A longer secret would make too large a pattern, and fits no URL. */
const MAX_PATTERN_LENGTH = 2000;

/** Encoders differ in which signs they escape, and in the case of the digits. This matches every choice. */
function percentPattern(secret: string): RegExp {
  const choices = [...secret].map((sign) => {
    if (/[a-z\d]/i.test(sign)) return sign;
    const digits = Buffer.from(sign).toString("hex");
    const escaped = digits.replaceAll(/../g, "%$&").replaceAll(/[a-f]/g, (digit) => `[${digit}${digit.toUpperCase()}]`);
    return `(?:${escaped}|\\u{${sign.codePointAt(0)?.toString(16)}}${sign === " " ? "|\\+" : ""})`;
  });
  return new RegExp(choices.join(""), "gu");
}

/** The ways in which a secret may come back from a service, or show in an error. */
function spellings(secret: string): string[] {
  const inJson = JSON.stringify(secret).slice(1, -1);
  return [
    secret,
    secret.trim(),
    inJson,
    inJson.replaceAll("/", "\\/"),
    encodeURI(secret),
    encodeURIComponent(secret),
    new URLSearchParams({ "": secret }).toString().slice(1),
    ...urlParts(secret),
    ...base64Spellings(secret).filter((spelling) => spelling.length >= MIN_BASE64_LENGTH),
  ];
}

/** No percent-encoded secret is longer. */
const MAX_HELD_LENGTH = 3 * MAX_PATTERN_LENGTH;

/** The earliest place before `end` from which the text is, or may turn out to be, that spelling reaching past `end`. */
function startOfOverlap(text: string, end: number, spelling: string): number {
  const first = spelling[0] as string;
  for (
    let at = text.indexOf(first, end - spelling.length + 1);
    at !== -1 && at < end;
    at = text.indexOf(first, at + 1)
  ) {
    if (spelling.startsWith(text.slice(at, at + spelling.length))) return at;
  }
  return end;
}

/** Takes secrets out of everything that leaves a node. */
export class Masker {
  /** Longest first, so that a secret inside another leaves nothing of the longer one. */
  private readonly spellings: string[];
  private readonly wholes: string[];
  /** Made when a text first looks percent-encoded. */
  private patterns: RegExp[] | undefined;

  constructor(readonly secrets: string[]) {
    this.wholes = secrets.flatMap((secret) => [secret, ...jsonParts(secret)]).sort((a, b) => b.length - a.length);
    this.spellings = [...new Set(this.wholes.flatMap(spellings))].filter(Boolean).sort((a, b) => b.length - a.length);
  }

  text(text: string): string {
    const masked = this.spellings.reduce((rest, spelling) => rest.replaceAll(spelling, MASK), text);
    if (!/[%+]/.test(masked)) return masked;
    this.patterns ??= this.wholes.filter((secret) => secret.length <= MAX_PATTERN_LENGTH).map(percentPattern);
    return this.patterns.reduce((rest, pattern) => rest.replace(pattern, MASK), masked);
  }

  /** How much of an unfinished text can be masked by itself, whatever follows. */
  safeLength(text: string): number {
    let length = text.length;
    for (let before = -1; length !== before; ) {
      before = length;
      for (const spelling of this.spellings) length = startOfOverlap(text, length, spelling);
      // Any mix of percent escapes may spell a secret, so a word that has one waits for its end.
      const word = text.slice(0, length).search(/(?<![!-~])[!-~]*$/);
      if (/[%+]/.test(text.slice(word, length))) length = Math.max(word, text.length - MAX_HELD_LENGTH, 0);
      length = Math.min(length, before);
    }
    return length;
  }

  /** Only a file of UTF-8 text is masked: any other would be broken by it. */
  bytes(bytes: Uint8Array): Uint8Array {
    return isUtf8(bytes) ? Buffer.from(this.text(Buffer.from(bytes).toString())) : bytes;
  }

  /** Parts without a secret stay the same objects, so a large value is still stored once. */
  value(value: Json): Json {
    if (typeof value === "string") return this.text(value);
    if (typeof value === "number") return this.spellings.includes(String(value)) ? MASK : value;
    if (Array.isArray(value)) {
      const items = value.map((item) => this.value(item));
      return items.every((item, index) => item === value[index]) ? value : items;
    }
    return isObject(value) ? this.object(value) : value;
  }

  private object(object: JsonObject): JsonObject {
    const masked: JsonObject = {};
    let isChanged = false;
    for (const [key, value] of Object.entries(object)) {
      const [maskedKey, maskedValue] = [this.text(key), this.value(value)];
      isChanged ||= maskedKey !== key || maskedValue !== value;
      setOwn(masked, maskedKey, maskedValue);
    }
    return isChanged ? masked : object;
  }
}
