import { type EntriesOf, fixed, repr, type Value } from "./python-text.js";

interface Spec {
  fill?: string;
  align?: string;
  sign?: string;
  zero?: string;
  width?: string;
  grouping?: string;
  precision?: string;
  type?: string;
}

const SPEC =
  /^(?:(?<fill>.)?(?<align>[<>^=]))?(?<sign>[-+ ])?(?<zero>0)?(?<width>\d+)?(?<grouping>[,_])?(?:\.(?<precision>\d+))?(?<type>[sdfFeEgGxXob%])?$/su;
const PERCENT_FIELD = /%(?:\(([^)]*)\))?([-+ 0]*)(\d+)?(?:\.(\d+))?(.?)/gs;
const BRACE_FIELD = /\{\{|\}\}|\{([^{}!:]*)(?:!([rs]))?(?::([^{}]*))?\}/g;
const RADIX: Record<string, number> = { d: 10, x: 16, o: 8, b: 2 };

function exponential(value: number, digits: number): string {
  return value.toExponential(digits).replace(/e([-+])(\d)$/, "e$10$2");
}

function digitsOf(size: number | bigint, type: string, precision: number | undefined): string {
  const radix = RADIX[type];
  if (radix !== undefined) return BigInt(size).toString(radix);
  const value = Number(size);
  if (type === "f") return fixed(value, precision ?? 6);
  if (type === "%") return `${fixed(value * 100, precision ?? 6)}%`;
  if (type === "e") return exponential(value, precision ?? 6);
  if (type === "" && precision === undefined) return String(size);
  const significant = Math.max(precision ?? 6, 1);
  const exponent = Number(value.toExponential(significant - 1).split("e")[1]);
  const isPlain = exponent >= -4 && exponent < significant;
  const text = isPlain ? fixed(value, significant - 1 - exponent) : exponential(value, significant - 1);
  return text.replace(/(\.\d*?[1-9])0+(?=e|$)|\.0+(?=e|$)/, "$1");
}

function pad(sign: string, body: string, { fill, zero, width }: Spec, align: string): string {
  const missing = Math.max(Number(width ?? 0) - sign.length - [...body].length, 0);
  const filler = (count: number): string => (fill ?? zero ?? " ").repeat(count);
  if (align === "=") return sign + filler(missing) + body;
  const before = align === "<" ? 0 : align === ">" ? missing : Math.floor(missing / 2);
  return filler(before) + sign + body + filler(missing - before);
}

function formatValue(given: Value, spec: Spec, entriesOf: EntriesOf): string {
  const { type = "", grouping } = spec;
  const precision = spec.precision === undefined ? undefined : Number(spec.precision);
  const value = typeof given === "boolean" && type !== "" && type !== "s" ? Number(given) : given;
  if (type === "s" || (typeof value !== "number" && typeof value !== "bigint")) {
    if (type !== "" && type !== "s")
      throw new Error(`The format "${type}" needs a number, not ${repr(value, entriesOf)}.`);
    const text = typeof value === "string" ? value : repr(value, entriesOf);
    return pad("", [...text].slice(0, precision).join(""), spec, spec.align ?? "<");
  }
  if (type.toLowerCase() in RADIX && !Number.isInteger(Number(value))) {
    throw new Error(`The format "${type}" needs a whole number, not ${value}.`);
  }
  let digits = digitsOf(value < 0 ? -value : value, type.toLowerCase(), precision);
  if (grouping) digits = digits.replace(/^\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, grouping));
  const sign = value < 0 ? "-" : (spec.sign ?? "").replace("-", "");
  return pad(sign, /[A-Z]/.test(type) ? digits.toUpperCase() : digits, spec, spec.align ?? (spec.zero ? "=" : ">"));
}

function lookUp(holder: Value, key: string | number): Value {
  if (holder instanceof Map && holder.has(key)) return holder.get(key);
  if (Array.isArray(holder) && Number(key) < holder.length) return holder[Number(key)];
  throw new Error(`The format has no value for its field ${JSON.stringify(key)}.`);
}

/** Python's `text % values`. */
export function formatPercent(text: string, values: Value[], entriesOf: EntriesOf): string {
  let next = 0;
  const formatted = text.replace(PERCENT_FIELD, (field, name, flags: string, width, precision, letter: string) => {
    if (field === "%%") return "%";
    if (!/[srdifFeEgGxXo]/.test(letter)) throw new Error(`${JSON.stringify(field)} is not a format.`);
    let value = name === undefined ? lookUp(values, next++) : lookUp(values[0], name);
    if (letter === "r") value = repr(value, entriesOf);
    const type = letter === "r" ? "s" : letter === "i" ? "d" : letter;
    if (type === "d" && typeof value === "number") value = Math.trunc(value);
    const zero = flags.includes("0") && !flags.includes("-") && type !== "s" ? "0" : undefined;
    const align = flags.includes("-") ? "<" : zero ? "=" : ">";
    return formatValue(value, { align, zero, sign: /[+ ]/.exec(flags)?.[0], width, precision, type }, entriesOf);
  });
  if (next < values.length && !(values[0] instanceof Map)) throw new Error("The format has fewer fields than values.");
  return formatted;
}

/** Python's `text.format(…)`. Keyword arguments come as a last dict. */
export function formatBraces(text: string, values: Value[], entriesOf: EntriesOf): string {
  let next = 0;
  return text.replace(BRACE_FIELD, (field, path: string | undefined, conversion, written: string | undefined) => {
    if (path === undefined) return field.slice(1);
    const [head = "", ...steps] = path.replaceAll("]", "").split(/[.[]/);
    const root = /^\d*$/.test(head) ? lookUp(values, head === "" ? next++ : head) : lookUp(values.at(-1), head);
    const value = steps.reduce(lookUp, root);
    const spec = SPEC.exec(written ?? "")?.groups;
    if (!spec) throw new Error(`${JSON.stringify(field)} is not a format.`);
    const isSpelt = conversion === "r" || (conversion === "s" && typeof value !== "string");
    return formatValue(isSpelt ? repr(value, entriesOf) : value, spec, entriesOf);
  });
}
