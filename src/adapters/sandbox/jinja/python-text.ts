/** A value as MiniJinja hands it to a filter. Both none and an undefined name arrive as `undefined`. */
export type Value = undefined | null | boolean | number | bigint | string | Value[] | Map<Value, Value>;

/** A dict's entries, in the order in which they should be written. */
export type EntriesOf = (dict: Map<Value, Value>) => [Value, Value][];

const ESCAPES: Record<string, string> = { "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t" };

export function hex(character: string, digits: number): string {
  return character.charCodeAt(0).toString(16).padStart(digits, "0");
}

function quoted(text: string): string {
  const quote = text.includes("'") && !text.includes('"') ? '"' : "'";
  const escaped = text.replace(/[\\\p{Cc}]/gu, (character) => ESCAPES[character] ?? `\\x${hex(character, 2)}`);
  return quote + escaped.replaceAll(quote, `\\${quote}`) + quote;
}

/** Python's `repr`. */
export function repr(value: Value, entriesOf: EntriesOf): string {
  if (value === undefined || value === null) return "None";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value === "string") return quoted(value);
  if (Array.isArray(value)) return `[${value.map((part) => repr(part, entriesOf)).join(", ")}]`;
  if (!(value instanceof Map)) return String(value);
  const entries = entriesOf(value).map((entry) => entry.map((part) => repr(part, entriesOf)).join(": "));
  return `{${entries.join(", ")}}`;
}

/** Python's `json.dumps` with sorted keys, made safe for HTML, as Jinja's `tojson` gives it. */
export function dumps(value: Value, indent: string | undefined, margin = "\n"): string {
  if (typeof value === "string") {
    return JSON.stringify(value).replace(/[<>&'\u007f-\uffff]/g, (character) => `\\u${hex(character, 4)}`);
  }
  if (typeof value !== "object" || value === null) return String(value ?? null);
  const inner = margin + (indent ?? "");
  const parts = Array.isArray(value)
    ? value.map((part) => dumps(part, indent, inner))
    : [...value].map(([key, part]) => `${dumps(String(key), indent)}: ${dumps(part, indent, inner)}`);
  const body = indent === undefined || parts.length === 0 ? parts.join(", ") : inner + parts.join(`,${inner}`) + margin;
  return Array.isArray(value) ? `[${body}]` : `{${body}}`;
}

/** `toFixed`, except that an exact tie goes to the even digit, as in Python. */
export function fixed(value: number, digits: number): string {
  if (Math.abs(value) >= 1e21) return `${BigInt(value)}${digits > 0 ? "." : ""}${"0".repeat(digits)}`;
  const tie = /^(.*[02468])\.?50{29}$/.exec(value.toFixed(Math.min(digits, 70) + 30));
  return tie?.[1] ?? value.toFixed(digits);
}
