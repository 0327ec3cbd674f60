import { formatBraces, formatPercent } from "./python-format.js";
import { dumps, type EntriesOf, fixed, hex, repr, type Value } from "./python-text.js";

export type Filter = (value: Value, ...rest: Value[]) => Value;

/** Matches arguments to parameter names. Keyword arguments come as a last dict. */
function named(given: Value[], ...names: string[]): Value[] {
  const last = given.at(-1);
  const keywords = last instanceof Map ? last : undefined;
  const positional = keywords ? given.slice(0, -1) : given;
  return names.map((name, index) => (index < positional.length ? positional[index] : keywords?.get(name)));
}

function attributeOf(value: Value, path: Value): Value {
  if (path === undefined) return value;
  const step = (holder: Value, key: string): Value =>
    holder instanceof Map ? holder.get(key) : Array.isArray(holder) ? holder[Number(key)] : undefined;
  return String(path).split(".").reduce(step, value);
}

function percentEncoded(text: string): string {
  return encodeURIComponent(text).replace(/[!'()*]/g, (character) => `%${hex(character, 2).toUpperCase()}`);
}

function round(value: Value, ...rest: Value[]): Value {
  const [digits = 0, method = "common"] = named(rest, "precision", "method");
  if (typeof value !== "number") throw new Error("round needs a number.");
  const scale = 10 ** Number(digits);
  if (method === "ceil" || method === "floor") return Math[method](value * scale) / scale;
  return Number(digits) < 0
    ? Number(fixed(value * scale, 0)) * 10 ** -Number(digits)
    : Number(fixed(value, Number(digits)));
}

function truncate(text: string, rest: Value[]): string {
  const [length = 255, killWords, end = "...", leeway = 5] = named(rest, "length", "killwords", "end", "leeway");
  const characters = [...text];
  if (characters.length <= Number(length) + Number(leeway)) return text;
  const kept = characters.slice(0, Number(length) - String(end).length).join("");
  return (killWords || !kept.includes(" ") ? kept : kept.slice(0, kept.lastIndexOf(" "))) + String(end);
}

/** Text that is no number gives the filter's default. */
function numberOf(value: Value): number | undefined {
  const isNumeric = typeof value === "string" ? /^\s*[-+]?\.?\d[\d.eE+-]*\s*$/.test(value) : typeof value !== "object";
  return isNumeric && Number.isFinite(Number(value)) ? Number(value) : undefined;
}

/** Jinja's filters that MiniJinja lacks or that differ there, and those that `translate` writes, named `py_…`. */
export function pythonFilters(entriesOf: EntriesOf): Record<string, Filter> {
  const str = (value: Value): string => (typeof value === "string" ? value : repr(value, entriesOf));
  const text = (value: Value): string => str(value ?? "");
  const entries = (value: Value): [Value, Value][] => {
    if (value instanceof Map) return entriesOf(value);
    throw new Error(`A dict is needed, not ${repr(value, entriesOf).slice(0, 60)}.`);
  };
  const list = (value: Value): Value[] => {
    if (value instanceof Map) return entries(value).map(([key]) => key);
    if (Array.isArray(value) || typeof value === "string" || value === undefined) return [...(value ?? [])];
    throw new Error(`A list is needed, not ${str(value)}.`);
  };
  const query = (pairs: Value[]): string =>
    pairs.map((pair) => list(pair).map(str).map(percentEncoded).join("=").replaceAll("%20", "+")).join("&");

  return {
    string: str,
    items: (value) => (value === undefined ? [] : entries(value)),
    py_items: entries,
    py_keys: (value) => entries(value).map(([key]) => key),
    py_values: (value) => entries(value).map(([, part]) => part),
    py_format: (value, ...values) => formatBraces(text(value), values, entriesOf),
    format: (value, ...values) => formatPercent(text(value), values, entriesOf),
    round,
    truncate: (value, ...rest) => truncate(text(value), rest),
    wordcount: (value) => text(value).match(/[\p{L}\p{N}_]+/gu)?.length ?? 0,
    center: (value, ...rest) => formatBraces(`{:^${named(rest, "width")[0] ?? 80}}`, [text(value)], entriesOf),
    py_number: (value, ...rest) => numberOf(value) ?? named(rest, "default")[0] ?? 0,
    int(value, ...rest): Value {
      const [fallback = 0, base] = named(rest, "default", "base");
      if (base === undefined && /^-?\d{16,38}$/.test(String(value))) return BigInt(String(value));
      const number = base === undefined ? numberOf(value) : numberOf(Number.parseInt(text(value), Number(base)));
      return number === undefined ? fallback : Math.trunc(number);
    },
    join(value, ...rest): string {
      const [separator, attribute] = named(rest, "d", "attribute");
      return list(value)
        .map((part) => str(attributeOf(part, attribute)))
        .join(text(separator));
    },
    sum(value, ...rest): number {
      const [attribute, start = 0] = named(rest, "attribute", "start");
      const parts = [start, ...list(value).map((part) => attributeOf(part, attribute))];
      if (parts.some((part) => typeof part !== "number" && typeof part !== "boolean"))
        throw new Error("sum needs numbers.");
      return parts.reduce<number>((total, part) => total + Number(part), 0);
    },
    tojson(value, ...rest): string {
      const [indent] = named(rest, "indent");
      return dumps(value, indent === undefined ? undefined : " ".repeat(Number(indent)));
    },
    urlencode(value): string {
      if (value instanceof Map) return query(entries(value));
      return Array.isArray(value) ? query(value) : percentEncoded(text(value)).replaceAll("%2F", "/");
    },
  };
}
