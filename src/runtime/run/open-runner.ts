import type { SecretValues } from "../../engine/task-view.js";
import { JournalWriter, type WriterOptions } from "../commit/journal-writer.js";
import { Masker } from "./masker.js";
import { Runner } from "./runner.js";
import type { NodeServices } from "./surroundings.js";

export function openRunner(services: NodeServices, secrets: SecretValues, options: WriterOptions): Runner {
  const { state, tenure } = options;
  const masker = secrets.size > 0 ? new Masker([...secrets.values()]) : undefined;
  const { tenant, parent, labels } = tenure;
  const surroundings = { state, tenant, parent, labels, services, secrets, masker };
  return new Runner(surroundings, new JournalWriter(options));
}
