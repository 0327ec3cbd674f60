import { StepgraphError } from "../errors/stepgraph-error.js";
import type { NodeRegistry } from "../graph/node-registry.js";
import { describeFault, type Log, withoutFloods } from "../runtime/log.js";
import type { TracingOptions } from "../runtime/observe/tracing.js";
import { createRuntime, type Runtime } from "../runtime/runtime.js";
import type { Handler } from "../server/handler.js";
import type { Database } from "../store/database.js";
import { codeOf, isTransient } from "../store/drivers/errors.js";
import { openDatabase } from "../store/open-database.js";
import { SecretStore } from "../store/secrets.js";
import { ensureKey, findKey, keyFile } from "./keys.js";
import type { Settings } from "./settings.js";

export interface InstanceOptions {
  settings: Settings;
  registry: NodeRegistry;
  log: Log;
  tracing?: TracingOptions;
}

/** One Stepgraph, wired together. `serve` and `createStepgraph` are both built on it. */
export interface Instance {
  /** Not yet recovered: whoever opened the instance calls `recover` once it is ready. */
  runtime: Runtime;
  /** Loads GraphQL, and makes the admin key, on the first call. */
  handler(): Promise<Handler>;
  /** Ends the runtime's work and then the handler's. The database stays open for replies that are on their way. */
  drain(graceMs?: number): Promise<void>;
  /** Drains, unless that is done, and closes the database. */
  close(graceMs?: number): Promise<void>;
}

export function missingSecretKey(settings: Settings): StepgraphError {
  return new StepgraphError(
    "BAD_USER_INPUT",
    `The key that opens the stored secrets is missing: it was not given, and ${keyFile(settings, "secretKey")} ` +
      "does not exist. Set STEPGRAPH_SECRET_KEY to it, or restore that file.",
  );
}

async function makeSecretKey(settings: Settings, database: Database): Promise<string> {
  // A new key would open none of them, and its file would pass for the real one.
  if (settings.spareSecretKey === undefined && (await new SecretStore(database).listSealedByOthers([], 1)).length > 0)
    throw missingSecretKey(settings);
  return ensureKey(settings, "secretKey");
}

/** Keys are made only once the database is open, so a start that is refused leaves nothing behind. */
export async function openInstance({
  settings,
  registry,
  log: everything,
  tracing,
}: InstanceOptions): Promise<Instance> {
  const log = withoutFloods(everything);
  const { corsOrigins, jwt, keyLimits } = settings;
  const knownKey = await findKey(settings, "secretKey");
  const database = await openDatabase(settings.database, {
    onError: (error) => log.warn(describeFault(error), "The database's upkeep failed."),
  });
  let runtime: Runtime;
  try {
    const secretKey = knownKey ?? (await makeSecretKey(settings, database));
    runtime = await createRuntime({ ...settings, database, registry, secretKey, log, tracing });
  } catch (error) {
    await database.close();
    if (error instanceof StepgraphError || !isTransient(error)) throw error;
    const message = `Cannot use the database: it stopped answering during the start (${codeOf(error)}). Start again.`;
    throw new StepgraphError("UNAVAILABLE", message, { cause: error });
  }

  async function openHandler(): Promise<Handler> {
    const { createHandler } = await import("../server/handler.js");
    return createHandler({
      runtime,
      adminKey: await ensureKey(settings, "adminKey"),
      corsOrigins,
      jwt,
      keyLimits,
      log,
    });
  }

  let opening: Promise<Handler> | undefined;
  let draining: Promise<void> | undefined;
  let closing: Promise<void> | undefined;

  function drain(graceMs = settings.graceMs): Promise<void> {
    draining ??= runtime.close(graceMs).then(async () => {
      const handler = await opening?.catch(() => undefined);
      await handler?.close();
    });
    return draining;
  }

  return {
    runtime,
    handler(): Promise<Handler> {
      opening ??= openHandler();
      return opening;
    },
    drain,
    close(graceMs): Promise<void> {
      closing ??= drain(graceMs).finally(() => database.close());
      return closing;
    },
  };
}
