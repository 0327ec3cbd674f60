import { createHttpClient } from "../adapters/http/guarded-client.js";
import type { NodeRegistry } from "../graph/node-registry.js";
import type { Database } from "../store/database.js";
import { sql } from "../store/drizzle.js";
import { createStore } from "../store/store.js";
import type { Limits } from "../values/limits.js";
import { History } from "./history/history.js";
import { Subscriptions } from "./history/subscriptions.js";
import { Hub } from "./hub.js";
import type { Log } from "./log.js";
import { Residents } from "./residents.js";
import { DebugSessions } from "./services/debug-sessions.js";
import { Executions } from "./services/executions.js";
import { Secrets } from "./services/secrets.js";
import { Starter } from "./services/starter.js";
import { Versions } from "./services/versions.js";
import { Workflows } from "./services/workflows.js";

/** The tenant of the first key. */
export const DEFAULT_TENANT = "default";

const DEFAULT_GRACE_MS = 10_000;

export interface RuntimeOptions {
  /** Stays the caller's to close, after the runtime. */
  database: Database;
  registry: NodeRegistry;
  secretKey: string;
  allowHosts: string[];
  limits: Limits;
  log: Log;
}

/** All that Stepgraph does, whichever way it is asked. */
export interface Runtime {
  registry: NodeRegistry;
  limits: Limits;
  workflows: Workflows;
  versions: Versions;
  executions: Executions;
  history: History;
  subscriptions: Subscriptions;
  debugSessions: DebugSessions;
  secrets: Secrets;
  /** Goes on with the executions that an earlier process left, and with stored timers. Call it once. */
  recover(): Promise<void>;
  /** Whether it takes work, and the database answers. */
  isReady(): Promise<boolean>;
  /** Lets calls in flight finish within the grace time, then answers whoever still waits and ends subscriptions. */
  close(graceMs?: number): Promise<void>;
}

export async function createRuntime(options: RuntimeOptions): Promise<Runtime> {
  const { database, registry, limits, log } = options;
  const store = createStore(database);
  const secrets = new Secrets(store.secrets, options.secretKey);
  const http = createHttpClient({ allowHosts: options.allowHosts, limits });
  await secrets.checkKey();

  const hub = new Hub();
  const versions = new Versions(store.workflows, registry);
  const workflows = new Workflows(store.workflows, versions, registry, limits);
  const residents = new Residents({ store, hub, versions, secrets, services: { limits, http }, log });
  const starter = new Starter({ store: store.executions, workflows, versions, secrets, residents, limits });
  const executions = new Executions(store.executions, starter, residents, hub);
  const history = new History(store.journal, store.values, versions);
  const ping = database.prepare(sql`select 'ready'::text`);

  return {
    registry,
    limits,
    workflows,
    versions,
    executions,
    history,
    subscriptions: new Subscriptions(hub, history, executions, workflows, versions),
    debugSessions: new DebugSessions(store.debugSessions, executions, starter, residents),
    secrets,
    recover: () => residents.recover(),
    isReady: async () => !residents.unavailability && ping({}).then(Boolean, () => false),
    async close(graceMs = DEFAULT_GRACE_MS): Promise<void> {
      await residents.close(graceMs);
      hub.close();
      await http.close();
    },
  };
}
