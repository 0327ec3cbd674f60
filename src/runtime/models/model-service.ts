import type { Files } from "../../graph/files.js";
import type { HttpClient } from "../../graph/http-client.js";
import type { Models } from "../../graph/models.js";
import type { Database } from "../../store/database.js";
import type { Limits } from "../../values/limits.js";
import type { Secrets } from "../services/secrets.js";
import { Providers } from "./providers.js";

/** The operator's OpenAI-compatible server. */
export interface DefaultProvider {
  baseUrl?: string;
  apiKey?: string;
}

export interface ModelServiceParts {
  database: Database;
  secrets: Secrets;
  http: HttpClient;
  filesOf(tenant: string): Files;
  limits: Limits;
  defaultProvider?: DefaultProvider;
}

export interface ModelService {
  of(tenant: string): Models;
  close(): Promise<void>;
}

export function createModelService(parts: ModelServiceParts): ModelService {
  const providers = new Providers({ ...parts, find: async () => undefined });
  return { of: (tenant) => providers.modelsOf(tenant), close: () => providers.close() };
}
