import { bigint, doublePrecision, integer, primaryKey, text } from "../drizzle.js";
import { schema } from "../schema.js";

// A limit of N calls a period has N slots, taken in turn. A slot is free again one period after its last call, so no
// window of that length holds more than N calls, and yet a quiet limit lets N start at once.

export const rateLimits = schema.table(
  "rate_limits",
  {
    /** The number of turns given out so far. */
    turns: bigint("turns", { mode: "number" }).notNull(),
    tenant: text("tenant").notNull(),
    /** A digest. */
    name: text("name").notNull(),
  },
  (table) => [primaryKey({ name: "rate_limits_pkey", columns: [table.tenant, table.name] })],
);

export const rateSlots = schema.table(
  "rate_slots",
  {
    /** When its last call may start, in milliseconds since 1970. */
    takenAt: doublePrecision("taken_at").notNull(),
    slot: integer("slot").notNull(),
    tenant: text("tenant").notNull(),
    name: text("name").notNull(),
  },
  (table) => [primaryKey({ name: "rate_slots_pkey", columns: [table.tenant, table.name, table.slot] })],
);
