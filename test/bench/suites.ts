import type { Bench } from "./bench.js";
import { audience } from "./suites/audience.js";
import { cluster } from "./suites/cluster.js";
import { code } from "./suites/code.js";
import { data } from "./suites/data.js";
import { debugging } from "./suites/debugging.js";
import { finding } from "./suites/finding.js";
import { forecasts } from "./suites/forecasts.js";
import { job } from "./suites/job.js";
import { knowledge } from "./suites/knowledge.js";
import { loops } from "./suites/loops.js";
import { previews } from "./suites/previews.js";
import { reading } from "./suites/reading.js";
import { recorded } from "./suites/recorded.js";
import { running } from "./suites/running.js";
import { scale } from "./suites/scale.js";
import { starting } from "./suites/starting.js";
import { streams } from "./suites/streams.js";
import { waiting } from "./suites/waiting.js";
import { watching } from "./suites/watching.js";
import { webhooks } from "./suites/webhooks.js";

/** Each gets a new server and database. */
export const SUITES: Record<string, (bench: Bench) => Promise<void>> = {
  running,
  scale,
  watching,
  reading,
  starting,
  loops,
  waiting,
  webhooks,
  code,
  data,
  job,
  debugging,
  finding,
  previews,
  forecasts,
  recorded,
  cluster,
  audience,
  knowledge,
  streams,
};
