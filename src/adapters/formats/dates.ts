import type { DateOrder } from "./formats.js";

const MONTHS = "january february march april may june july august september october november december".split(" ");
const PARTS =
  /^(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ]+(\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ]+(\d{1,4})\.?(?:[t, ]+(.+))?$/i;
const COMPACT = /^(\d{4})(\d\d)(\d\d)$/;
const TIME = /^(\d\d?):(\d\d)(?::(\d\d)(\.\d+)?)? ?(?:([ap])m)? ?(z|utc|[+-]\d\d(?::?\d\d)?)?$/i;
const MAX_LENGTH = 60;

function twoDigits(value: number | string): string {
  return String(value).padStart(2, "0");
}

function monthOf(text: string): number {
  return /^\d/.test(text) ? Number(text) : MONTHS.findIndex((name) => name.startsWith(text.toLowerCase())) + 1;
}

function readTime(text: string): string | undefined {
  const [, hours, minutes, seconds = "00", fraction = "", half, zone = ""] = TIME.exec(text.replace(/\s/g, " ")) ?? [];
  if (hours === undefined || Number(hours) > (half ? 12 : 23) || Number(minutes) > 59 || Number(seconds) > 59) {
    return undefined;
  }
  const hour = half ? (Number(hours) % 12) + (half.toLowerCase() === "p" ? 12 : 0) : Number(hours);
  const offset = /^[zu]/i.test(zone) ? "Z" : zone && `${zone.slice(0, 3)}:${zone.length > 3 ? zone.slice(-2) : "00"}`;
  return `T${twoDigits(hour)}:${minutes}:${seconds}${fraction}${offset}`;
}

/**
 * The date as ISO text, with its time if it has one. A leading year or a month's name settles the order by itself.
 * A year needs four digits, since nothing tells the century of "31".
 */
export function readDate(text: string, order: DateOrder): string | undefined {
  if (text.length > MAX_LENGTH) return undefined;
  const [, first, second, third, clock] = COMPACT.exec(text) ?? PARTS.exec(text) ?? [];
  if (first === undefined || second === undefined || third === undefined) return undefined;

  let [year, month, day] = [first, second, third];
  if (!/^\d{4}$/.test(first)) {
    const isMonthFirst = /^\D/.test(first) || (order === "mdy" && /^\d/.test(second));
    [year, month, day] = isMonthFirst ? [third, first, second] : [third, second, first];
  }
  const date = `${year}-${twoDigits(monthOf(month))}-${twoDigits(day)}`;
  const exists = /^\d{4}-\d\d-\d\d$/.test(date) && new Date(date).getUTCDate() === Number(day);
  const time = clock === undefined ? "" : readTime(clock);
  return exists && time !== undefined ? date + time : undefined;
}
