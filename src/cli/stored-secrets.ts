import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { SecretValues } from "../engine/task-view.js";
import { StepgraphError } from "../errors/stepgraph-error.js";
import { listNames } from "../graph/diagnostic.js";
import type { Plan } from "../graph/plan.js";
import { missingSecretKey } from "../library/instance.js";
import { findKey } from "../library/keys.js";
import type { Settings } from "../library/settings.js";
import { Secrets } from "../runtime/services/secrets.js";
import { DEFAULT_TENANT } from "../runtime/tenants.js";
import { SecretStore } from "../store/secrets.js";
import { borrowDatabase, isInUse } from "./borrow-database.js";

/** Opens the database for as long as it takes to read the plan's secrets. No stored execution is touched. */
export async function readStoredSecrets(plan: Plan, settings: Settings): Promise<SecretValues> {
  const location = settings.database;
  const folder = "folder" in location ? resolve(location.folder) : undefined;
  const need = `The workflow reads $secrets (${listNames(plan.secrets)})`;
  if (folder !== undefined && !existsSync(resolve(folder, "database"))) {
    throw new StepgraphError(
      "BAD_USER_INPUT",
      `${need}, but ${folder} holds no database. Store them with the setSecret mutation of \`stepgraph serve\`, ` +
        "and give this command the same --data or DATABASE_URL.",
    );
  }
  const secretKey = await findKey(settings, "secretKey");
  if (secretKey === undefined) throw missingSecretKey(settings);

  return borrowDatabase(location, async (database) =>
    new Secrets(new SecretStore(database), { ...settings, secretKey }).readFor(DEFAULT_TENANT, plan),
  ).catch((error: unknown) => {
    if (!isInUse(error)) throw error;
    throw new StepgraphError(
      "CONFLICT",
      `${need} from ${folder}, which a server is using. Start the workflow through that server (\`--load\` the ` +
        "file, then startExecution), or stop the server first.",
    );
  });
}
