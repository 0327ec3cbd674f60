import type { Bench } from "./bench.js";
import { reading } from "./suites/reading.js";
import { running } from "./suites/running.js";
import { scale } from "./suites/scale.js";
import { starting } from "./suites/starting.js";
import { watching } from "./suites/watching.js";

/** Each gets a new server and database. */
export const SUITES: Record<string, (bench: Bench) => Promise<void>> = { running, scale, watching, reading, starting };
