import { DEFAULT_BASE_URLS } from "../../adapters/models/provider.js";
import { StepgraphError } from "../../errors/stepgraph-error.js";
import type { Files } from "../../graph/files.js";
import type { HttpClient } from "../../graph/http-client.js";
import type { Models } from "../../graph/models.js";
import type { Database } from "../../store/database.js";
import { ModelProviderStore } from "../../store/model-providers.js";
import type { Limits } from "../../values/limits.js";
import { untilAvailable } from "../run/surroundings.js";
import type { Secrets } from "../services/secrets.js";
import {
  checkProvider,
  DEFAULT_PROVIDER,
  PROVIDER_NAME,
  type ProviderConfig,
  type ProviderInput,
  secretsOf,
} from "./provider-config.js";
import { type DefaultProvider, IMPLIED_DEFAULT, Providers, type StoredProvider } from "./providers.js";

export type { DefaultProvider };

export interface ModelServiceParts {
  database: Database;
  secrets: Secrets;
  httpOf(tenant: string): HttpClient;
  filesOf(tenant: string): Files;
  limits: Limits;
  defaultProvider?: DefaultProvider;
  grantModel?: string[];
}

/** A provider as it is shown: with the names of its secrets, and no key. */
export interface ModelProvider extends Omit<ProviderConfig, "baseUrl" | "apiKeySecret" | "embeddingBatchSize"> {
  /** Null for the kind ENVIRONMENT while the server has no such provider. */
  baseUrl: string | null;
  apiKeySecret: string | null;
  embeddingBatchSize: number | null;
  /** Null for the environment's, while nothing is stored for it. */
  updatedAt: Date | null;
}

/** Keeps each tenant's providers, and calls their models. Nothing is cached, so a change holds for the next call. */
export class ModelService {
  private readonly store: ModelProviderStore;
  private readonly providers: Providers;

  constructor(private readonly parts: ModelServiceParts) {
    this.store = new ModelProviderStore(parts.database);
    this.providers = new Providers({
      ...parts,
      find: (tenant, name, signal) => untilAvailable(signal, () => this.find(tenant, name)),
      filesOf: (tenant, signal) => ({ read: (file) => untilAvailable(signal, () => parts.filesOf(tenant).read(file)) }),
    });
  }

  of(tenant: string): Models {
    return this.providers.modelsOf(tenant);
  }

  /** In place of any with that name. */
  async setProvider(tenant: string, input: ProviderInput): Promise<ModelProvider> {
    const config = checkProvider(input);
    if (config.kind === "ENVIRONMENT" && this.providers.environmentUrl(tenant) === undefined) {
      const message = "This tenant has no provider from OPENAI_BASE_URL and OPENAI_API_KEY. Choose another kind.";
      throw new StepgraphError("BAD_USER_INPUT", message);
    }
    const names = secretsOf(config);
    const secrets = await this.parts.secrets.readFor(tenant, { secrets: names });
    if (!names.every((name) => secrets.has(name))) {
      // It is not quoted: it may be the key itself, given by mistake.
      const field =
        config.apiKeySecret === undefined || secrets.has(config.apiKeySecret) ? "A header's secret" : "apiKeySecret";
      const message = `${field} must be the name of a stored secret. Store the key with setSecret first.`;
      throw new StepgraphError("BAD_USER_INPUT", message);
    }
    return this.show(tenant, config, await this.store.put(tenant, config.name, JSON.stringify(config)));
  }

  /** Whether one was stored. */
  async deleteProvider(tenant: string, name: string): Promise<boolean> {
    return PROVIDER_NAME.test(name) && this.store.delete(tenant, name);
  }

  /** By name, with the environment's first if it serves as `default` unstored. */
  async listProviders(tenant: string): Promise<ModelProvider[]> {
    const rows = await this.store.list(tenant);
    const stored = rows.map(({ config, updatedAt }) => this.show(tenant, JSON.parse(config), updatedAt));
    const isImplied = this.providers.environmentUrl(tenant) && rows.every(({ name }) => name !== DEFAULT_PROVIDER);
    return isImplied ? [this.show(tenant, IMPLIED_DEFAULT, null), ...stored] : stored;
  }

  close(): Promise<void> {
    return this.providers.close();
  }

  private async find(tenant: string, name: string): Promise<StoredProvider | undefined> {
    const stored = await this.store.find({ tenant, name });
    if (stored === undefined) return undefined;
    const config = JSON.parse(stored) as ProviderConfig;
    return { config, secrets: await this.parts.secrets.readFor(tenant, { secrets: secretsOf(config) }) };
  }

  private show(tenant: string, config: ProviderConfig, updatedAt: Date | null): ModelProvider {
    const { kind, apiKeySecret = null, embeddingBatchSize = null } = config;
    const implied = kind === "ENVIRONMENT" ? this.providers.environmentUrl(tenant) : DEFAULT_BASE_URLS[kind];
    return { ...config, baseUrl: config.baseUrl ?? implied ?? null, apiKeySecret, embeddingBatchSize, updatedAt };
  }
}

export function createModelService(parts: ModelServiceParts): ModelService {
  return new ModelService(parts);
}
