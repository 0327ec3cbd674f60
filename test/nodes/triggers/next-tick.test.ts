import { afterEach, describe, expect, it, vi } from "vitest";
import { nextTick } from "../../../src/nodes/triggers/next-tick.js";

function ticks(cron: string, timezone: string, after: string, count: number): string[] {
  let time = Date.parse(after);
  return Array.from({ length: count }, () => {
    time = nextTick({ cron, timezone }, time) as number;
    return new Date(time).toISOString().replace(/(:00)?\.000Z/, "");
  });
}

// Berlin's clocks go from 02:00 to 03:00 on 28 March 2027, and from 03:00 back to 02:00 on 31 October.
describe.each(["UTC", "America/New_York", "Australia/Lord_Howe"])("on a machine in %s", (machineZone) => {
  afterEach(() => void vi.unstubAllEnvs());
  const on = (name: string, check: () => void) =>
    it(name, () => {
      vi.stubEnv("TZ", machineZone);
      expect(Intl.DateTimeFormat().resolvedOptions().timeZone).toBe(machineZone);
      check();
    });

  on("intervals keep their pace through both clock changes", () => {
    for (const [cron, minutes] of [
      ["*/20 * * * *", 20],
      ["0 * * * *", 60],
      ["@hourly", 60],
      ["0 30 * * * *", 60],
    ] as const) {
      for (const day of ["2027-03-27T23:10Z", "2027-10-30T23:10Z"]) {
        const times = ticks(cron, "Europe/Berlin", day, 12).map((time) => Date.parse(`${time}Z`));
        expect(new Set(times.slice(1).map((time, index) => time - times[index]))).toEqual(new Set([minutes * 60_000]));
      }
    }
  });

  on("a fixed time that comes twice fires once", () => {
    const once = ["2027-10-31T00:30", "2027-11-01T01:30"];
    expect(ticks("30 2 * * *", "Europe/Berlin", "2027-10-30T12:00Z", 2)).toEqual(once);
    expect(ticks("30 2 * * *", "Europe/Berlin", "2027-10-31T01:10Z", 1)).toEqual(["2027-11-01T01:30"]);
    expect(ticks("30 2,14 * * *", "Europe/Berlin", "2027-10-30T20:00Z", 2)).toEqual([once[0], "2027-10-31T13:30"]);
  });

  on("a fixed time in the gap fires as the gap ends", () => {
    expect(ticks("30 2 * * *", "Europe/Berlin", "2027-03-27T12:00Z", 2)).toEqual([
      "2027-03-28T01:00",
      "2027-03-29T00:30",
    ]);
    expect(ticks("0 0 * * *", "America/Santiago", "2024-09-07T12:00Z", 2)).toEqual([
      "2024-09-08T04:00",
      "2024-09-09T03:00",
    ]);
    expect(ticks("@daily", "America/Santiago", "2024-09-07T12:00Z", 1)).toEqual(["2024-09-08T04:00"]);
  });

  on("a fixed time in a gap that ends at midnight fires then", () => {
    expect(ticks("30 23 * * *", "America/Nuuk", "2024-03-30T12:00Z", 2)).toEqual([
      "2024-03-31T01:00",
      "2024-04-01T00:30",
    ]);
    expect(ticks("30 23 30 3 *", "America/Nuuk", "2023-07-01T12:00Z", 1)).toEqual(["2024-03-31T01:00"]);
  });

  on("another zone's clock change moves nothing", () => {
    expect(ticks("30 2 * * *", "Asia/Tokyo", "2027-03-13T00:00Z", 2)).toEqual(["2027-03-13T17:30", "2027-03-14T17:30"]);
    expect(ticks("30 2 * * *", "UTC", "2027-03-13T12:00Z", 2)).toEqual(["2027-03-14T02:30", "2027-03-15T02:30"]);
    expect(ticks("30 1 * * *", "UTC", "2027-11-06T12:00Z", 2)).toEqual(["2027-11-07T01:30", "2027-11-08T01:30"]);
  });
});

it("six fields begin with the seconds, and a tick is always later than the time given", () => {
  expect(ticks("*/15 * * * * *", "UTC", "2027-01-01T00:00:15.000Z", 2)).toEqual([
    "2027-01-01T00:00:30",
    "2027-01-01T00:00:45",
  ]);
  expect(ticks("* * * * * *", "Europe/Berlin", "2027-01-01T00:00:01.999Z", 1)).toEqual(["2027-01-01T00:00:02"]);
});
