import { z } from "zod";

/** An ISO 8601 date, or a time with its offset: without one it would depend on the zone of the machine. */
export const instant = z.union(
  [z.iso.datetime({ offset: true }), z.iso.datetime({ offset: true, precision: -1 }), z.iso.date()],
  {
    error: 'it must be an ISO 8601 date, or a time with its offset, such as "2030-01-31T09:00:00Z"',
  },
);
