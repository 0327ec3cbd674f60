import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { createHttpClient } from "../adapters/http/guarded-client.js";
import { NodeError } from "../errors/node-error.js";
import { messageOf } from "../errors/stepgraph-error.js";
import type { Files } from "../graph/files.js";
import type { Models } from "../graph/models.js";
import type { Settings } from "../library/settings.js";
import { DEFAULT_PROVIDER } from "../runtime/models/provider-config.js";
import { Providers, type StoredProvider } from "../runtime/models/providers.js";
import { DEFAULT_TENANT } from "../runtime/tenants.js";

async function readStored(settings: Settings): Promise<StoredProvider[]> {
  const location = settings.database;
  if ("folder" in location && !existsSync(resolve(location.folder, "database"))) return [];
  const { readStoredProviders } = await import("./stored-providers.js");
  return readStoredProviders(settings);
}

/** The environment's provider and the stored ones, which are read at the first call of a model. */
export function localModels(settings: Settings, files: Files): Models {
  const { allowHosts, limits, defaultProvider } = settings;
  let stored: Promise<StoredProvider[]> | undefined;

  async function find(_tenant: string, name: string): Promise<StoredProvider | undefined> {
    stored ??= readStored(settings);
    try {
      return (await stored).find(({ config }) => config.name === name);
    } catch (error) {
      // A server that runs in this folder is no reason to refuse the provider that this command was given.
      const mayDoWithout = name === DEFAULT_PROVIDER && (await import("./borrow-database.js")).isInUse(error);
      if (mayDoWithout && defaultProvider !== undefined) return undefined;
      stored = undefined;
      const hint = mayDoWithout ? " Or set OPENAI_BASE_URL and OPENAI_API_KEY." : "";
      throw new NodeError("model.not_configured", `The stored providers can't be read. ${messageOf(error)}${hint}`);
    }
  }

  const http = createHttpClient({ allowHosts, limits });
  return new Providers({ httpOf: () => http, limits, defaultProvider, find, filesOf: () => files }).modelsOf(
    DEFAULT_TENANT,
  );
}
