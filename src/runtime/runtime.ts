import { createHttpClient } from "../adapters/http/guarded-client.js";
import type { Files } from "../graph/files.js";
import type { NodeRegistry } from "../graph/node-registry.js";
import type { Database } from "../store/database.js";
import { sql } from "../store/drizzle.js";
import type { Execution } from "../store/executions.js";
import { createStore } from "../store/store.js";
import type { Limits } from "../values/limits.js";
import { Briefings } from "./debug/briefings.js";
import { createDebugging, type Debugging } from "./debug/debugging.js";
import { Pasts } from "./debug/pasts.js";
import { Pins } from "./debug/pins.js";
import { type FollowUp, FollowUps } from "./follow-ups.js";
import { History } from "./history/history.js";
import { Subscriptions } from "./history/subscriptions.js";
import { Hub } from "./hub.js";
import type { Log } from "./log.js";
import { Residents } from "./residents.js";
import type { Outside } from "./run/surroundings.js";
import { Children } from "./services/children.js";
import { Conversations } from "./services/conversations.js";
import { Events } from "./services/events.js";
import { Executions } from "./services/executions.js";
import { FailureReports } from "./services/failure-reports.js";
import { filesOf } from "./services/files.js";
import { Questions } from "./services/questions.js";
import { RateLimiter } from "./services/rate-limiter.js";
import { Secrets } from "./services/secrets.js";
import { Starter } from "./services/starter.js";
import { Versions } from "./services/versions.js";
import { Workflows } from "./services/workflows.js";
import { States } from "./states.js";
import { createTriggers, type Triggers } from "./triggers/triggers.js";

/** The tenant of the first key. */
export const DEFAULT_TENANT = "default";

const DEFAULT_GRACE_MS = 10_000;

export interface RuntimeOptions {
  /** Stays the caller's to close, after the runtime. */
  database: Database;
  registry: NodeRegistry;
  secretKey: string;
  allowHosts: string[];
  /** Where the outside world reaches the server, without a last slash. Without it, URLs are given as paths. */
  publicUrl?: string;
  limits: Limits;
  log: Log;
}

/** All that Stepgraph does, whichever way it is asked. */
export interface Runtime extends Debugging {
  registry: NodeRegistry;
  limits: Limits;
  workflows: Workflows;
  versions: Versions;
  executions: Executions;
  history: History;
  subscriptions: Subscriptions;
  secrets: Secrets;
  questions: Questions;
  events: Events;
  conversations: Conversations;
  triggers: Triggers;
  filesOf(tenant: string): Files;
  /** Goes on with the executions that an earlier process left, with stored timers and with triggers. Call it once. */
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
  const history = new History(store.journal, store.values, versions);
  const states = new States(store, versions, log);
  const pasts = new Pasts(store, versions);
  const pins = new Pins({ store, workflows, versions, history, limits });
  const briefings = new Briefings(store.executions, pins, pasts, limits);
  const files = (tenant: string): Files => filesOf(store.files, tenant, limits);

  // Running executions and the services that act on them need each other, so these two look ahead.
  const outside: Outside = {
    startChild: (request, cancellation) => children.start(request, cancellation),
    mayHaveCome: (wait) => wait.kind !== "question",
    lookUp: async (tenant, wait) => {
      if (wait.kind === "child") return children.findOutcome({ tenant, id: wait.executionId });
      return wait.kind === "event" ? events.find(tenant, wait.key) : undefined;
    },
    // Should this fail, the parent's end stops the child.
    abandon: (tenant, wait) => wait.kind === "child" && children.stop({ tenant, id: wait.executionId }).catch(() => {}),
  };
  const followUp = (execution: Execution, isOverdue: boolean): Promise<void> =>
    isOverdue ? followUps.runOverdue(execution) : followUps.run(execution);

  const services = { limits, http, filesOf: files, rateLimiter: new RateLimiter(store.rateLimits), outside };
  const residents = new Residents({ store, hub, states, secrets, pasts, services, followUp, log });
  const starter = new Starter({ store: store.executions, workflows, versions, secrets, residents, briefings, limits });
  const executions = new Executions(store.executions, starter, residents, hub, store.waits);
  const children: Children = new Children(store.executions, starter, residents, history);
  const events: Events = new Events(store, residents, limits, log);
  const conversations = new Conversations(store, residents, history, versions);
  const failures = new FailureReports(starter, history, versions, limits, log);
  const advance: FollowUp = ({ tenant, workflowId, mode, conversationId: id }) =>
    id === null ? undefined : conversations.advance({ tenant, workflowId, mode, id });
  const followUps: FollowUps = new FollowUps(store.executions, log, {
    queued: [advance],
    ended: [
      advance,
      (execution) => (execution.parent ? children.report(execution, execution.parent) : undefined),
      (execution) => children.stopAllOf(execution),
      (execution) => failures.report(execution),
      (execution) => triggers.telegram.reply(execution),
    ],
  });
  const questions = new Questions(store.waits, executions, residents, limits);
  const shared = { workflows, versions, executions, history, secrets, events, questions };
  const inner = { ...shared, store, hub, starter };
  const debugging = createDebugging({ ...inner, conversations, residents, pasts, pins, briefings, limits });
  const triggers: Triggers = createTriggers({ ...inner, ...debugging, http }, options);
  const ping = database.prepare(sql`select 'ready'::text`);

  return {
    registry,
    limits,
    ...shared,
    ...debugging,
    subscriptions: new Subscriptions(hub, history, executions, workflows, versions),
    conversations,
    triggers,
    filesOf: files,
    recover: () =>
      residents
        .recover()
        .then(() => events.recover())
        .then(triggers.start),
    isReady: async () => !residents.unavailability && ping({}).then(Boolean, () => false),
    async close(graceMs = DEFAULT_GRACE_MS): Promise<void> {
      await Promise.all([triggers.close(), residents.close(graceMs)]);
      await Promise.all([followUps.close(), states.close()]);
      hub.close();
      await http.close();
    },
  };
}
