import { charge, chargePeek, once } from "../operations/budget.js";
import { toNumber, toText } from "../operations/convert.js";
import { DateValue, mismatch } from "../operations/value.js";
import type { GlobalFunction, Method, Methods } from "./builtin.js";

const LONGEST_DATE = 64;
const ISO_DATE =
  /^((?:\d{4}|[+-]\d{6})(?:-\d\d){0,2})(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?)?$/i;
/** As in HTTP and mail headers, "Thu, 31 Jan 2030 09:30:00 GMT", or as people write it, "January 31, 2030". */
const WORDED_DATE =
  /^(?:[a-z]{3,9},? )?(?:\d\d? [a-z]{3,9}|[a-z]{3,9} \d\d?),? \d{4}(?:,? \d\d?:\d\d(?::\d\d)?(?: [AP]M)?( (?:GMT|UTC?|[ECMP][SD]T|(?:GMT|UTC)?[+-]\d{4}))?)?$/i;
const MONTH = /\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)/i;
const YEAR_FIRST = /^(\d{4})[-/](\d\d?)[-/](\d\d?)(?!\d)/;

const GETTERS = [
  ...["getTime", "getUTCFullYear", "getUTCMonth", "getUTCDate", "getUTCDay"],
  ...["getUTCHours", "getUTCMinutes", "getUTCSeconds", "getUTCMilliseconds"],
] as const;

const toIsoText: Method<DateValue> = (value) => {
  charge(100);
  return value.toJSON();
};

export const DATE_METHODS: Methods<DateValue> = {
  toISOString: toIsoText,
  toJSON: toIsoText,
  toUTCString: (value) => {
    charge(200);
    return new Date(value.toJSON()).toUTCString();
  },
  ...Object.fromEntries(GETTERS.map((name) => [name, getter(name)])),
};

export const DATE_FUNCTIONS: Record<string, GlobalFunction> = {
  "Date.parse": ([text]) => timeOf(toText(text)),
  "Date.UTC": (args) => {
    charge(20);
    return Date.UTC(toNumber(args[0]), ...args.slice(1, 7).map(toNumber));
  },
  "new Date": ([value]) => {
    if (typeof value === "string") return new DateValue(timeOf(toText(value)));
    if (typeof value === "number" || value instanceof DateValue) return new DateValue(toNumber(value));
    // JavaScript would read null, which is what a skipped node gives, as 1970.
    throw mismatch(value, "a date as text or as milliseconds");
  },
};

function getter(name: (typeof GETTERS)[number]): Method<DateValue> {
  return ({ time }) => {
    charge(10);
    return new Date(time)[name]();
  };
}

/** Sorting by date asks for each text dozens of times. */
function timeOf(text: string): number {
  chargePeek(text);
  const trimmed = text.trim();
  charge(10 + text.length - trimmed.length);
  if (trimmed.length > LONGEST_DATE) return Number.NaN;
  const times = once("times", () => new Map<string, number>());
  let time = times.get(trimmed);
  if (time === undefined) {
    charge(250);
    time = parseDate(trimmed);
    times.set(trimmed, time);
  }
  return time;
}

/** `Date.parse` reads a time without a zone in the machine's own, and guesses at "03/04/2030". Here it does neither. */
function parseDate(text: string): number {
  const iso = ISO_DATE.exec(
    text.replace(YEAR_FIRST, (_, year, month, day) => `${year}-${month.padStart(2, "0")}-${day.padStart(2, "0")}`),
  );
  if (iso !== null) {
    const [, day, time = "00:00", zone = "Z"] = iso;
    const offset = /\d/.test(zone) ? `${zone.slice(0, 3)}:${zone.length > 3 ? zone.slice(-2) : "00"}` : "Z";
    return Date.parse(`${day}T${time}${offset}`);
  }
  const worded = WORDED_DATE.exec(text);
  if (worded === null || !MONTH.test(text)) return Number.NaN;
  return Date.parse(worded[1] === undefined ? `${text} UTC` : text);
}
