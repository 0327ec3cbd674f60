import { AgedStore } from "../../store/aged.js";
import type { Database } from "../../store/database.js";
import { DeletionStore } from "../../store/deletions.js";
import { RemainsStore } from "../../store/remains.js";
import type { Hub } from "../hub.js";
import type { Log } from "../log.js";
import type { Executions } from "../services/executions.js";
import type { Workflows } from "../services/workflows.js";
import { Deletions } from "./deletions.js";
import { Retention, type RetentionSettings } from "./retention.js";
import { Sweeper } from "./sweeper.js";

/** All that removes stored workflows and executions. */
export interface Upkeep {
  deletions: Deletions;
  /** Finishes the deletions that an earlier process left, and starts the retention. */
  start(): void;
  close(): Promise<void>;
}

export function createUpkeep(
  services: { workflows: Workflows; executions: Executions; hub: Hub; leads(): boolean },
  options: RetentionSettings & { database: Database; log: Log },
): Upkeep {
  const { workflows, executions, hub, leads } = services;
  const { database, log } = options;
  const store = new DeletionStore(database);
  const sweeper = new Sweeper(new RemainsStore(database), log);
  const retention = new Retention({ aged: new AgedStore(database), deletions: store, sweeper, leads, log }, options);
  return {
    deletions: new Deletions({ store, sweeper, workflows, executions, hub }),
    start(): void {
      void sweeper.sweepAll();
      retention.start();
    },
    async close(): Promise<void> {
      await Promise.all([retention.close(), sweeper.close()]);
    },
  };
}
