import { createHttpClient } from "../../adapters/http/guarded-client.js";
import { NodeError } from "../../errors/node-error.js";
import type { Files } from "../../graph/files.js";
import type { HttpClient } from "../../graph/http-client.js";
import type { Models } from "../../graph/models.js";
import type { Limits } from "../../values/limits.js";

interface Parts {
  http: HttpClient;
  limits: Limits;
  defaultProvider?: { baseUrl?: string; apiKey?: string };
  filesOf(tenant: string): Files;
  find(tenant: string, name: string): Promise<undefined>;
}

export class Providers {
  private client: ReturnType<typeof createHttpClient> | undefined;

  constructor(private readonly parts: Parts) {}

  modelsOf(tenant: string): Models {
    return {
      chat: async (request, signal, onText) => (await this.load(tenant)).chat(request, signal, onText),
      embed: async (request, signal) => (await this.load(tenant)).embed(request, signal),
    };
  }

  async close(): Promise<void> {
    await this.client?.close();
  }

  private async load(tenant: string): Promise<Models> {
    const { defaultProvider, limits, filesOf } = this.parts;
    if (!defaultProvider || tenant !== "default") {
      throw new NodeError("model.not_configured", "No model is configured. Set OPENAI_BASE_URL and OPENAI_API_KEY.");
    }
    const { baseUrl = "https://api.openai.com/v1", apiKey } = defaultProvider;
    this.client ??= createHttpClient({ allowHosts: [new URL(baseUrl).host], limits });
    const { compatibleModels } = await import("../../adapters/models/openai.js");
    return compatibleModels(baseUrl, apiKey, this.client.fetch, filesOf(tenant));
  }
}
