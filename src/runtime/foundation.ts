import type { Files } from "../graph/files.js";
import type { HttpClient } from "../graph/http-client.js";
import type { NodeRegistry } from "../graph/node-registry.js";
import type { Database } from "../store/database.js";
import { createStore, type Store } from "../store/store.js";
import type { Limits } from "../values/limits.js";
import { AuditTrail } from "./audit/audit-trail.js";
import { Pasts } from "./debug/pasts.js";
import { History } from "./history/history.js";
import { Hub } from "./hub.js";
import { createKnowledgeService, type KnowledgeService } from "./knowledge/knowledge-service.js";
import type { Log } from "./log.js";
import { createModelService, type DefaultProvider, type ModelService } from "./models/model-service.js";
import type { NodeServices, Outside } from "./run/surroundings.js";
import { filesOf } from "./services/files.js";
import { createHttpClients, type HttpClients } from "./services/http-clients.js";
import type { SecretKeys } from "./services/keyring.js";
import { RateLimiter } from "./services/rate-limiter.js";
import { Secrets } from "./services/secrets.js";
import { Versions } from "./services/versions.js";
import { Workflows } from "./services/workflows.js";
import type { Grants } from "./tenants.js";

export interface FoundationOptions extends SecretKeys, Grants {
  /** Stays the caller's to close, after the runtime. */
  database: Database;
  registry: NodeRegistry;
  allowHosts: string[];
  defaultProvider?: DefaultProvider;
  limits: Limits;
  log: Log;
}

/** The services that need no running execution. All others are built on them. */
export interface Foundation {
  store: Store;
  audit: AuditTrail;
  hub: Hub;
  versions: Versions;
  workflows: Workflows;
  history: History;
  secrets: Secrets;
  pasts: Pasts;
  clients: HttpClients;
  httpOf(tenant: string): HttpClient;
  models: ModelService;
  knowledge: KnowledgeService;
  filesOf(tenant: string): Files;
  limits: Limits;
  log: Log;
}

/** `isShared` tells that other processes may use the database. */
export async function createFoundation(options: FoundationOptions, isShared: boolean): Promise<Foundation> {
  const { database, registry, defaultProvider, grantModel, limits, log } = options;
  const store = createStore(database, isShared);
  const secrets = new Secrets(store.secrets, options);
  const clients = createHttpClients(options);
  const { httpOf } = clients;
  await secrets.checkKey();

  const versions = new Versions(store.workflows, registry);
  const files = (tenant: string): Files => filesOf(store.files, tenant, limits);
  const models = createModelService({ database, secrets, httpOf, filesOf: files, limits, defaultProvider, grantModel });
  return {
    store,
    audit: new AuditTrail(store.audit, log),
    hub: new Hub(),
    versions,
    workflows: new Workflows(store.workflows, versions, registry, limits),
    history: new History(store.journal, store.values, versions),
    secrets,
    pasts: new Pasts(store, versions),
    clients,
    httpOf,
    models,
    knowledge: createKnowledgeService({ database, models, filesOf: files, limits, log, isShared }),
    filesOf: files,
    limits,
    log,
  };
}

export function nodeServicesOf(foundation: Foundation, outside: Outside): NodeServices {
  const { store, limits, httpOf, models, knowledge } = foundation;
  return {
    limits,
    httpOf,
    filesOf: foundation.filesOf,
    modelsOf: (tenant) => models.of(tenant),
    knowledgeOf: (tenant) => knowledge.of(tenant),
    rateLimiter: new RateLimiter(store.rateLimits),
    outside,
  };
}
