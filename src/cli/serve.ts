import { once } from "node:events";
import { pino } from "pino";
import type { NodeRegistry } from "../graph/node-registry.js";
import { type Instance, openInstance } from "../library/instance.js";
import { findKey } from "../library/keys.js";
import { LOADER } from "../runtime/access/actor.js";
import { actingAs } from "../runtime/audit/acting.js";
import type { Log } from "../runtime/log.js";
import { DEFAULT_TENANT } from "../runtime/tenants.js";
import type { Role } from "../runtime/work/defaults.js";
import { listen } from "../server/listen.js";
import { workerHandler } from "../server/worker-handler.js";
import type { Limits } from "../values/limits.js";
import { banner, type Loaded } from "./banner.js";
import { readLogLevel, readSettings } from "./environment.js";
import { EXIT } from "./exit-code.js";
import { Gate } from "./gate.js";
import { boundHeap } from "./heap.js";
import { prepareKnowledge } from "./load-knowledge.js";
import { loadRegistry } from "./load-registry.js";
import { readTracing } from "./otlp.js";
import { watchSignals } from "./signals.js";
import { printableLines, printLines } from "./terminal.js";
import { describeProblems, filesToLoad, readWorkflowFile, type WorkflowFile } from "./workflow-file.js";

export interface ServeFlags {
  port: number;
  host: string;
  data?: string;
  role: Role;
  nodes?: string[];
  load?: string[];
}

function createLog(level: string): Log {
  const options = { level, timestamp: pino.stdTimeFunctions.isoTime, hooks: { streamWrite: printableLines } };
  return pino(options, process.stderr);
}

/** Prints the problems of all the files. Undefined if any has an error. */
async function readFiles(
  paths: string[],
  registry: NodeRegistry,
  limits: Limits,
): Promise<Map<string, WorkflowFile> | undefined> {
  const files = new Map<string, WorkflowFile>();
  for (const [name, path] of await filesToLoad(paths)) files.set(name, await readWorkflowFile(path, registry, limits));
  printLines(process.stderr, [...files.values()].flatMap(describeProblems));
  return [...files.values()].every(({ plan }) => plan?.runnable) ? files : undefined;
}

async function publish({ runtime }: Instance, files: Map<string, WorkflowFile>): Promise<Loaded[]> {
  const loaded: Loaded[] = [];
  for (const [name, { document, plan }] of files) {
    const { workflow } = await actingAs(runtime, LOADER).workflows.load(DEFAULT_TENANT, name, document);
    if (!workflow || !plan) throw new Error(`${name} was found valid and then refused.`);
    loaded.push({ name, workflowId: workflow.id, plan });
  }
  return loaded;
}

/** All that can be refused quickly comes first: settings, modules, files, the port. Then the database is opened. */
export async function serve({ port, host, data, role, nodes = [], load = [] }: ServeFlags): Promise<number> {
  const settings = readSettings(data, role);
  const log = createLog(readLogLevel());
  const adminKey = await findKey(settings, "adminKey");
  const tracing = await readTracing(log);
  const registry = await loadRegistry(nodes);
  const files = await readFiles(load, registry, settings.limits);
  if (files === undefined) return EXIT.invalid;

  const gate = new Gate();
  const listener = await listen(gate, { host, port });
  let instance: Instance | undefined;
  try {
    if ("folder" in settings.database) log.info({}, "Opening the embedded database: some seconds the first time.");
    instance = await openInstance({ settings, registry, log, tracing });
    // Until here no node has run, so a signal may simply end the process.
    const signal = watchSignals();
    const stopped = once(signal, "abort").then(() => {
      log.info({}, "Shutting down once the calls in flight have ended. Another signal exits at once.");
    });
    const handler =
      role === "worker"
        ? workerHandler({ runtime: instance.runtime, adminKey, jwt: settings.jwt, log })
        : await instance.handler();
    const loadKnowledge = await prepareKnowledge(load, { runtime: instance.runtime, log, signal });
    const loaded = await publish(instance, files);
    boundHeap();
    gate.open(handler);
    log.info({ origin: listener.origin, role }, "Serving.");
    const recovered = instance.runtime.recover();
    void loadKnowledge();
    if (role !== "worker") printLines(process.stdout, banner(listener.origin, settings, loaded));
    await Promise.race([stopped, recovered.then(() => stopped)]);
  } finally {
    await instance?.drain();
    await listener.close();
    await instance?.close();
  }
  return EXIT.ok;
}
