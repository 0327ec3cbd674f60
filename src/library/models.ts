import { z } from "zod";
import type { ModelProvider } from "../runtime/models/model-service.js";
import { PROVIDER_KINDS, type ProviderInput } from "../runtime/models/provider-config.js";
import { DEFAULT_TENANT } from "../runtime/tenants.js";
import type { Access } from "./access.js";
import { checked } from "./arguments.js";

export type { Price as ModelPrice } from "../adapters/models/provider.js";
export type { DefaultProvider } from "../runtime/models/providers.js";
export type { ModelProvider, ProviderInput as ModelProviderInput };

export interface ModelCalls {
  /** Stores it in place of any with that name. Its secrets must be stored first. */
  setProvider(provider: ProviderInput): Promise<ModelProvider>;
  /** Whether one was stored. */
  deleteProvider(name: string): Promise<boolean>;
  /** The stored ones, and that of the option `defaultProvider`. */
  listProviders(): Promise<ModelProvider[]>;
}

const text = z.string();

const headerSchema = z.strictObject({ name: text, value: text.optional(), secret: text.optional() });

const priceSchema = z.strictObject({
  model: text,
  input: z.number(),
  output: z.number(),
  cachedInput: z.number().optional(),
  cacheWrite: z.number().optional(),
});

const providerSchema = z.strictObject({
  name: text,
  kind: z.enum(PROVIDER_KINDS),
  baseUrl: text.optional(),
  apiKeySecret: text.optional(),
  headers: z.array(headerSchema).optional(),
  prices: z.array(priceSchema).optional(),
  embeddingBatchSize: z.number().optional(),
});

export function modelCalls(access: Access): ModelCalls {
  return {
    setProvider: (provider) =>
      access.call(({ models }) => models.setProvider(DEFAULT_TENANT, checked(providerSchema, provider, "provider"))),
    deleteProvider: (name) =>
      access.call(({ models }) => models.deleteProvider(DEFAULT_TENANT, checked(text, name, "name"))),
    listProviders: () => access.call(({ models }) => models.listProviders(DEFAULT_TENANT)),
  };
}
