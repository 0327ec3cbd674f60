import type { Files } from "../graph/files.js";
import type { NodeRegistry } from "../graph/node-registry.js";
import { sql } from "../store/drizzle.js";
import type { Limits } from "../values/limits.js";
import { ApiKeys } from "./access/api-keys.js";
import type { AuditTrail } from "./audit/audit-trail.js";
import { succeedsWithin, within } from "./clock.js";
import { type ClusterSettings, connect } from "./cluster/cluster.js";
import { Briefings } from "./debug/briefings.js";
import { createDebugging, type Debugging } from "./debug/debugging.js";
import { Pins } from "./debug/pins.js";
import type { FollowUps } from "./follow-ups.js";
import { createFoundation, type FoundationOptions, nodeServicesOf } from "./foundation.js";
import type { History } from "./history/history.js";
import { Subscriptions } from "./history/subscriptions.js";
import type { KnowledgeService } from "./knowledge/knowledge-service.js";
import type { ModelService } from "./models/model-service.js";
import { Observer } from "./observe/observer.js";
import type { TracingOptions } from "./observe/tracing.js";
import { sharedThingsClosed } from "./run/shared.js";
import { Admissions } from "./services/admissions.js";
import { Children } from "./services/children.js";
import { Conversations } from "./services/conversations.js";
import { Events } from "./services/events.js";
import { Executions } from "./services/executions.js";
import { Questions } from "./services/questions.js";
import type { Secrets } from "./services/secrets.js";
import { Starter } from "./services/starter.js";
import type { Versions } from "./services/versions.js";
import type { Workflows } from "./services/workflows.js";
import { States } from "./states.js";
import { createFollowUps, outsideOf } from "./ties.js";
import { createTriggers, type Triggers } from "./triggers/triggers.js";
import type { Deletions } from "./upkeep/deletions.js";
import type { RetentionSettings } from "./upkeep/retention.js";
import { createUpkeep } from "./upkeep/upkeep.js";
import { DEFAULT_GRACE_MS, DEFAULT_MAX_EXECUTIONS, type Role } from "./work/defaults.js";
import { Work } from "./work/work.js";

/** Neither a probe nor a shutdown waits longer for a database that may have vanished. */
const DATABASE_PATIENCE_MS = 2000;
const COLLECTOR_PATIENCE_MS = 2000;

export interface RuntimeOptions extends FoundationOptions, RetentionSettings {
  /** Where the outside world reaches the server, without a last slash. Without it, URLs are given as paths. */
  publicUrl?: string;
  role?: Role;
  /** How many executions it runs at once. */
  maxExecutions?: number;
  /** Without it, this is the only process on the database, and takes over whatever another has left there. */
  cluster?: ClusterSettings;
  tracing?: TracingOptions;
}

/** All that Stepgraph does, whichever way it is asked. */
export interface Runtime extends Debugging {
  registry: NodeRegistry;
  limits: Limits;
  workflows: Workflows;
  versions: Versions;
  executions: Executions;
  deletions: Deletions;
  history: History;
  subscriptions: Subscriptions;
  secrets: Secrets;
  keys: ApiKeys;
  /** Lists what is done through `actingAs`, and all answers. */
  audit: AuditTrail;
  observer: Observer;
  questions: Questions;
  events: Events;
  conversations: Conversations;
  triggers: Triggers;
  models: ModelService;
  knowledge: KnowledgeService;
  filesOf(tenant: string): Files;
  /** Goes on with the executions that an earlier process left, with stored timers and with triggers. Call it once. */
  recover(): Promise<void>;
  /** Whether it takes work, and the database answers. */
  isReady(): Promise<boolean>;
  /** Lets calls in flight finish within the grace time, then answers whoever still waits and ends subscriptions. */
  close(graceMs?: number): Promise<void>;
}

export async function createRuntime(options: RuntimeOptions): Promise<Runtime> {
  const { database, registry, limits, log, role = "all", cluster: settings } = options;
  const base = await createFoundation(options, settings !== undefined);
  const { store, hub, versions, workflows, history, secrets, clients, models, knowledge } = base;
  const states = new States(store, versions, log);
  const pins = new Pins(base);
  const briefings = new Briefings(store.executions, pins, base.pasts, limits);

  // Running executions and the services that act on them need each other, so these look ahead.
  const outside = outsideOf(() => ({ children, events }));
  const work: Work = new Work({
    ...base,
    states,
    services: nodeServicesOf(base, outside),
    maxExecutions: role === "api" ? 0 : (options.maxExecutions ?? DEFAULT_MAX_EXECUTIONS),
    cluster: settings && { settings, connections: await connect(settings) },
    variablesOf: (execution, plan) => conversations.variablesFor(execution, plan),
    followUp: (execution) => followUps.run(execution),
    deliverEvents: (sentBefore) => events.recover(sentBefore),
  });
  const { residents, commander } = work;
  const observer = await Observer.open(work.capacity, log, options.tracing);
  hub.observer = observer;
  const starter = new Starter({ ...base, store: store.executions, bases: store.bases, residents, briefings });
  const executions = new Executions(store.executions, starter, commander, hub, store.waits);
  const children: Children = new Children(store.executions, starter, commander, history, workflows);
  const events: Events = new Events(store, commander, limits, log);
  const admissions = new Admissions(store, versions, work.dispatcher);
  const conversations: Conversations = new Conversations(store, admissions, history, versions);
  const questions = new Questions(store.waits, executions, commander, limits, base.audit);
  const inner = { ...base, starter, executions, events, questions, conversations };
  const debugging = createDebugging({ ...inner, residents, commander, pins, briefings });
  const triggers: Triggers = createTriggers({ ...inner, ...debugging, leads: () => work.leads }, options);
  const followUps: FollowUps = createFollowUps({ ...inner, admissions, children, triggers });
  const upkeep = createUpkeep({ ...inner, leads: () => work.leads }, options);
  const ping = database.prepare(sql`select 'ready'::text`);
  await work.join();

  return {
    registry,
    limits,
    workflows,
    versions,
    executions,
    deletions: upkeep.deletions,
    history,
    secrets,
    events,
    questions,
    conversations,
    triggers,
    models,
    knowledge,
    observer,
    ...debugging,
    subscriptions: new Subscriptions(store.executions, hub, history, executions, workflows, versions),
    keys: new ApiKeys(store.apiKeys, hub, log),
    audit: base.audit,
    filesOf: base.filesOf,
    async recover(): Promise<void> {
      await work.recover();
      const count = await secrets.reseal();
      if (count > 0) log.info({ count }, "Secrets that the spare key had sealed are now under the secret key.");
      if (role === "api") return;
      triggers.start();
      knowledge.start();
      upkeep.start();
    },
    isReady: async () => work.isReady && succeedsWithin(DATABASE_PATIENCE_MS, ping({})),
    async close(graceMs = DEFAULT_GRACE_MS): Promise<void> {
      const loopsClosed = triggers.close();
      await work.drain(graceMs, () => loopsClosed.then(() => followUps.idle()));
      const lastWrites = Promise.all([
        loopsClosed,
        followUps.close(),
        states.close(),
        knowledge.close(),
        upkeep.close(),
        sharedThingsClosed(),
      ]);
      await Promise.all([within(DATABASE_PATIENCE_MS, lastWrites), work.leave()]);
      hub.close();
      await Promise.all([clients.close(), models.close(), within(COLLECTOR_PATIENCE_MS, observer.flush())]);
    },
  };
}
