import { Cron } from "croner";

export interface Timing {
  cron: string;
  timezone: string;
}

const HOUR_MS = 3_600_000;

/** As in Vixie cron, a list or range such as `30 2,14 * * *` names fixed times too. */
function nextMatch(cron: string, timezone: string, after: number): number | undefined {
  return new Cron(cron, { timezone, fixedTimeRule: "no-wildcard" }).nextRun(new Date(after))?.getTime();
}

function isFixedTime(cron: string): boolean {
  const times = cron.trim().split(/\s+/).slice(0, -3);
  return times.length > 0 && !/[*?/]/.test(times.join());
}

/** Gives what the zone's clocks show at a time, as if it were UTC. */
function wallClockOf(timeZone: string): (time: number) => number {
  // Swedish writes dates as ISO 8601 does.
  const format = new Intl.DateTimeFormat("sv-SE", { timeZone, dateStyle: "short", timeStyle: "medium" });
  return (time) => Date.parse(`${format.format(time).replace(" ", "T")}Z`);
}

/** Croner drops a fixed time in a gap that ends at midnight, as Greenland's does. This gives that midnight. */
function droppedTick({ cron, timezone }: Timing, after: number, next: number): number | undefined {
  const wall = wallClockOf(timezone);
  const wanted = nextMatch(cron, "UTC", wall(after));
  if (wanted === undefined || wanted >= wall(next)) return undefined;
  const shortlyBefore = wanted - (wall(next) - next) - 3 * HOUR_MS;
  const midnight = nextMatch("0 0 * * *", timezone, Math.max(after, shortlyBefore));
  const isInGap = midnight !== undefined && wall(midnight - 1000) < wanted && wanted < wall(midnight);
  return isInGap ? midnight : undefined;
}

/** The first tick later than `after`; undefined if there is none. Throws if the pattern or the zone is wrong. */
export function nextTick(timing: Timing, after: number): number | undefined {
  const next = nextMatch(timing.cron, timing.timezone, after);
  return next !== undefined && isFixedTime(timing.cron) ? (droppedTick(timing, after, next) ?? next) : next;
}
