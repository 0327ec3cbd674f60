import { z } from "zod";

export const CENTURY_MS = 100 * 365 * 24 * 60 * 60 * 1000;

export const expiresMs = z
  .number()
  .positive()
  .max(CENTURY_MS)
  .optional()
  .describe("After this long it takes its `timeout` port or, if that is not wired, fails with `node.timeout`.");
