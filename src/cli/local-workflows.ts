import { basename, dirname, resolve } from "node:path";
import type { SecretValues } from "../engine/task-view.js";
import { StepgraphError } from "../errors/stepgraph-error.js";
import { quote } from "../graph/diagnostic.js";
import type { NodeRegistry } from "../graph/node-registry.js";
import type { Plan } from "../graph/plan.js";
import type { Settings } from "../library/settings.js";
import type { LocalWorkflow } from "../runtime/local/local-runs.js";
import { describeProblems, readWorkflowFile } from "./workflow-file.js";

export async function readSecrets(plan: Plan, settings: Settings): Promise<SecretValues> {
  if (plan.secrets.length === 0) return new Map();
  const { readStoredSecrets } = await import("./stored-secrets.js");
  return readStoredSecrets(plan, settings);
}

/** The workflow files beside the one being run, by the names that `serve --load` would give them. */
export class LocalWorkflows {
  private readonly loaded = new Map<string, Promise<LocalWorkflow>>();
  private readonly names = new WeakMap<Plan, string>();
  /** One loads at a time, since the embedded database, which holds their secrets, opens only once. */
  private queue: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly mainPath: string,
    private readonly registry: NodeRegistry,
    private readonly settings: Settings,
  ) {}

  find(name: string): Promise<LocalWorkflow> {
    const known = this.loaded.get(name);
    if (known) return known;
    const loading = this.queue.then(() => this.load(name));
    this.queue = loading.catch(() => {});
    this.loaded.set(name, loading);
    return loading;
  }

  /** Undefined for the workflow being run. */
  nameOf(plan: Plan): string | undefined {
    return this.names.get(plan);
  }

  private async load(name: string): Promise<LocalWorkflow> {
    if (basename(name) !== name || !/\.json$/i.test(name)) {
      const mend = `Give the name of a .json file beside ${this.mainPath}, without a folder.`;
      throw new StepgraphError("NOT_FOUND", `${quote(name)} is not the name of a workflow file. ${mend}`);
    }
    const file = await readWorkflowFile(resolve(dirname(this.mainPath), name), this.registry, this.settings.limits);
    const { plan } = file;
    if (!plan?.runnable)
      throw new StepgraphError("BAD_USER_INPUT", describeProblems({ ...file, path: name }).join(" "));
    this.names.set(plan, name);
    // A node waits out an outage of its server's database. This one is no server's, and may never come back.
    const secrets = await readSecrets(plan, this.settings).catch((error: unknown) => {
      const isOutage = error instanceof StepgraphError && error.code === "UNAVAILABLE";
      throw isOutage ? new StepgraphError("CONFLICT", error.message) : error;
    });
    return { plan, secrets };
  }
}
