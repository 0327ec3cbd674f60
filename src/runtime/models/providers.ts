import { createHttpClient } from "../../adapters/http/guarded-client.js";
import { type Call, DEFAULT_BASE_URLS, type Provider } from "../../adapters/models/provider.js";
import type { SecretValues } from "../../engine/task-view.js";
import { NodeError } from "../../errors/node-error.js";
import { quote } from "../../graph/diagnostic.js";
import type { Files } from "../../graph/files.js";
import type { HttpClient } from "../../graph/http-client.js";
import type { ModelName, Models } from "../../graph/models.js";
import type { Json } from "../../values/json.js";
import type { Limits } from "../../values/limits.js";
import { shorten } from "../../values/shorten.js";
import { Masker } from "../run/masker.js";
import { DEFAULT_TENANT, isGranted } from "../tenants.js";
import { DEFAULT_PROVIDER, fitsHeader, PROVIDER_NAME, type ProviderConfig, secretsOf } from "./provider-config.js";

type Calls = typeof import("../../adapters/models/calls.js");

const MAX_MESSAGE_LENGTH = 1000;

/** The operator's OpenAI-compatible server. Either field is enough. */
export interface DefaultProvider {
  /** OpenAI's own by default. It may be a private host. */
  baseUrl?: string;
  apiKey?: string;
}

/** With the secrets that it names, as far as they exist. */
export interface StoredProvider {
  config: ProviderConfig;
  secrets: SecretValues;
}

export interface ProvidersParts {
  httpOf(tenant: string): HttpClient;
  limits: Limits;
  defaultProvider?: DefaultProvider;
  /** The tenants beside `default` that may use it. */
  grantModel?: string[];
  filesOf(tenant: string, signal: AbortSignal): Pick<Files, "read">;
  find(tenant: string, name: string, signal: AbortSignal): Promise<StoredProvider | undefined>;
}

/** What `default` is while nothing is stored under that name. */
export const IMPLIED_DEFAULT: ProviderConfig = { name: DEFAULT_PROVIDER, kind: "ENVIRONMENT", headers: [], prices: [] };

function notConfigured(message: string): NodeError {
  return new NodeError("model.not_configured", message);
}

function noDefault(tenant: string): NodeError {
  const stored = `store a provider named "${DEFAULT_PROVIDER}" with the setModelProvider mutation`;
  if (tenant !== DEFAULT_TENANT) return notConfigured(`No model provider is configured: ${stored}.`);
  return notConfigured(
    "No model provider is configured. Set OPENAI_BASE_URL and OPENAI_API_KEY (in the library, the option " +
      `defaultProvider) to an OpenAI-compatible server and its key, or ${stored}.`,
  );
}

function readSecret({ config, secrets }: StoredProvider, name: string): string {
  // A key that was copied from a file ends in a line break.
  const value = secrets.get(name)?.trim();
  if (value !== undefined && fitsHeader(value)) return value;
  const problem = value === undefined ? "doesn't exist" : "is not one line of ASCII, as a header must be";
  throw notConfigured(`The provider ${quote(config.name)} needs the secret ${quote(name)}, which ${problem}.`);
}

/** Servers quote a wrong key. The cause is left behind, since it holds the whole request. */
function masked(error: NodeError, keys: string[]): NodeError {
  // A header's key may follow a scheme, as in "Bearer …".
  const masker = new Masker(keys.flatMap((key) => [key, key.slice(key.lastIndexOf(" ") + 1)]).filter(Boolean));
  const { code, retryable, retryAfterMs } = error;
  const details = error.details === undefined ? undefined : masker.value(error.details as Json);
  const message = shorten(masker.text(error.message), MAX_MESSAGE_LENGTH);
  return new NodeError(code, message, { details, retryable, retryAfterMs });
}

/** Finds the provider that a call names, and makes the call. */
export class Providers {
  /** It alone may reach the operator's server, if that is private. */
  private environmentClient: ReturnType<typeof createHttpClient> | undefined;
  private calls: Promise<Calls> | undefined;

  constructor(private readonly parts: ProvidersParts) {}

  modelsOf(tenant: string): Models {
    return {
      chat: (request, signal, onText) =>
        this.call(tenant, request, signal, ({ chat }, call) => chat(call, request, onText)),
      embed: (request, signal) => this.call(tenant, request, signal, ({ embed }, call) => embed(call, request)),
    };
  }

  /** The base URL of the operator's server, if there is one and the tenant may use it. */
  environmentUrl(tenant: string): string | undefined {
    const { baseUrl, apiKey } = this.parts.defaultProvider ?? {};
    if (!isGranted(tenant, this.parts.grantModel) || !(baseUrl || apiKey)) return undefined;
    return baseUrl || DEFAULT_BASE_URLS.OPENAI;
  }

  async close(): Promise<void> {
    await this.environmentClient?.close();
  }

  private async call<Result>(
    tenant: string,
    { provider: name = DEFAULT_PROVIDER }: ModelName,
    signal: AbortSignal,
    make: (calls: Calls, call: Call) => Promise<Result>,
  ): Promise<Result> {
    const { httpOf, limits, find, filesOf } = this.parts;
    const found = PROVIDER_NAME.test(name) ? await find(tenant, name, signal) : undefined;
    if (found === undefined && name !== DEFAULT_PROVIDER) {
      throw notConfigured(`There is no model provider ${quote(name)}. Store it with the setModelProvider mutation.`);
    }
    const stored = found ?? { config: IMPLIED_DEFAULT, secrets: new Map() };
    const provider = this.open(tenant, stored);
    this.calls ??= import("../../adapters/models/calls.js");
    const calls = await this.calls;
    signal.throwIfAborted();
    try {
      return await make(calls, { provider, http: httpOf(tenant), limits, signal, files: filesOf(tenant, signal) });
    } catch (error) {
      if (signal.aborted || !(error instanceof NodeError)) throw error;
      const keys = secretsOf(stored.config).map((secret) => readSecret(stored, secret));
      throw masked(error, [provider.apiKey ?? "", ...keys]);
    }
  }

  private open(tenant: string, stored: StoredProvider): Provider {
    const { name, kind, baseUrl, apiKeySecret, headers, prices, embeddingBatchSize } = stored.config;
    const common = { name, prices, embeddingBatchSize };
    if (kind === "ENVIRONMENT") return { ...common, ...this.openEnvironment(tenant) };
    const values = headers.map(({ name, value = "", secret }) => [name, secret ? readSecret(stored, secret) : value]);
    return {
      ...common,
      protocol: kind,
      baseUrl: baseUrl ?? DEFAULT_BASE_URLS[kind],
      apiKey: apiKeySecret && readSecret(stored, apiKeySecret),
      headers: Object.fromEntries(values),
      fetch: this.parts.httpOf(tenant).fetch,
    };
  }

  private openEnvironment(tenant: string): Omit<Provider, "name" | "prices"> {
    const baseUrl = this.environmentUrl(tenant);
    if (baseUrl === undefined) throw noDefault(tenant);
    const { limits, defaultProvider } = this.parts;
    this.environmentClient ??= createHttpClient({ allowHosts: [hostAndPort(baseUrl)], limits });
    const { fetch } = this.environmentClient;
    return { protocol: "OPENAI", baseUrl, apiKey: defaultProvider?.apiKey, headers: {}, fetch };
  }
}

/** An entry without a port would allow all of them. */
function hostAndPort(url: string): string {
  const { hostname, port, protocol } = new URL(url);
  return `${hostname}:${port || (protocol === "https:" ? 443 : 80)}`;
}
