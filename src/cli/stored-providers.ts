import { NO_SECRETS } from "../engine/task-view.js";
import { missingSecretKey } from "../library/instance.js";
import { findKey } from "../library/keys.js";
import type { Settings } from "../library/settings.js";
import { type ProviderConfig, secretsOf } from "../runtime/models/provider-config.js";
import type { StoredProvider } from "../runtime/models/providers.js";
import { Secrets } from "../runtime/services/secrets.js";
import { DEFAULT_TENANT } from "../runtime/tenants.js";
import { ModelProviderStore } from "../store/model-providers.js";
import { SecretStore } from "../store/secrets.js";
import { borrowDatabase } from "./borrow-database.js";

/** Opens the database for as long as it takes to read the providers and their secrets. */
export async function readStoredProviders(settings: Settings): Promise<StoredProvider[]> {
  const secretKey = await findKey(settings, "secretKey");
  return borrowDatabase(settings.database, async (database) => {
    const rows = await new ModelProviderStore(database).list(DEFAULT_TENANT);
    const configs = rows.map(({ config }) => JSON.parse(config) as ProviderConfig);
    const names = configs.flatMap(secretsOf);
    if (names.length === 0) return configs.map((config) => ({ config, secrets: NO_SECRETS }));
    if (secretKey === undefined) throw missingSecretKey(settings);
    const secrets = await new Secrets(new SecretStore(database), { ...settings, secretKey }).readFor(DEFAULT_TENANT, {
      secrets: names,
    });
    return configs.map((config) => ({ config, secrets }));
  });
}
