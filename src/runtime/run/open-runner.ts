import type { SecretValues } from "../../engine/task-view.js";
import type { HttpClient } from "../../graph/http-client.js";
import type { Limits } from "../../values/limits.js";
import { JournalWriter, type WriterOptions } from "../commit/journal-writer.js";
import { Masker } from "./masker.js";
import { Runner } from "./runner.js";

/** What nodes get from the process that runs them. */
export interface NodeServices {
  limits: Limits;
  http: HttpClient;
}

export function openRunner({ limits, http }: NodeServices, secrets: SecretValues, options: WriterOptions): Runner {
  const masker = secrets.size > 0 ? new Masker(secrets.values()) : undefined;
  return new Runner({ state: options.state, limits, http, secrets, masker }, new JournalWriter(options));
}
