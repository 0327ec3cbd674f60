import { afterAll, afterEach, beforeAll, beforeEach, expect, vi } from "vitest";
import type { NodeType } from "../../src/graph/node-type.js";
import { registryWith } from "../../src/nodes/custom.js";
import type { ExecutionEvent } from "../../src/runtime/history/events.js";
import type { DefaultProvider } from "../../src/runtime/models/model-service.js";
import { createRuntime, type Runtime } from "../../src/runtime/runtime.js";
import type { StartRequest } from "../../src/runtime/services/executions.js";
import { DEFAULT_TENANT } from "../../src/runtime/tenants.js";
import type { Role } from "../../src/runtime/work/defaults.js";
import type { Database } from "../../src/store/database.js";
import { sql } from "../../src/store/drizzle.js";
import type { Execution } from "../../src/store/executions.js";
import type { Ref } from "../../src/store/ids.js";
import { openDatabase } from "../../src/store/open-database.js";
import type { Json } from "../../src/values/json.js";
import { DEFAULT_LIMITS, type Limits } from "../../src/values/limits.js";
import { newDatabaseLocation, redisUrl } from "./database.js";
import { DatabaseTap } from "./database-tap.js";
import { type MockService, startMockService } from "./mock-service.js";

/** Long enough for a busy machine; nothing waits this long unless it is broken. */
export const PATIENCE_MS = 20_000;

export function eventually<Value>(check: () => Value | Promise<Value>): Promise<Value> {
  return vi.waitFor(check, { timeout: PATIENCE_MS, interval: 5 });
}

export async function collect<Item>(items: AsyncIterable<Item> | Promise<AsyncIterable<Item>>): Promise<Item[]> {
  const all: Item[] = [];
  for await (const item of await items) all.push(item);
  return all;
}

/** Moves the wall clock on, which then goes on ticking. */
export function skipTime(ms: number): void {
  const later = Date.now() + ms;
  vi.useRealTimers();
  vi.useFakeTimers({ toFake: ["Date"], now: later, shouldAdvanceTime: true, advanceTimeDelta: 1 });
}

/** Shortens the five seconds after which the runtime tries again whatever a fault cut off. */
export function hurryRetries(): void {
  const real = globalThis.setTimeout;
  const hurried = (callback: () => void, ms = 0, ...rest: []) =>
    real(callback, ms > 4000 && ms <= 5000 ? 20 : ms, ...rest);
  vi.spyOn(globalThis, "setTimeout").mockImplementation(hurried as typeof setTimeout);
}

/** An event in a few words: "NodeExecuteAfter a SUCCEEDED". */
export function describeEvent(event: ExecutionEvent): string {
  return [event.type, "nodeId" in event && event.nodeId, "status" in event && event.status].filter(Boolean).join(" ");
}

interface OpenOptions {
  nodeTypes?: NodeType[];
  limits?: Partial<Limits>;
  secretKey?: string;
  spareSecretKey?: string;
  grantHosts?: string[];
  grantModel?: string[];
  defaultProvider?: DefaultProvider;
  role?: Role;
  maxExecutions?: number;
  keepSucceededDays?: number;
  keepFailedDays?: number;
  /** Makes it one of several instances, which needs PostgreSQL. Without this it takes over all that others have left. */
  takeoverMs?: number;
}

function withShortcuts(runtime: Runtime, tap: DatabaseTap, logged: string[]) {
  const { workflows, executions, history, subscriptions } = runtime;
  const publish = async (document: Json, tenant = DEFAULT_TENANT) => {
    const { workflow, diagnostics } = await workflows.create(tenant, document, { publish: true });
    if (!workflow) throw new Error(diagnostics.map(({ message }) => message).join("\n"));
    return workflow;
  };
  const start = ({ tenant, id }: Ref, request: Partial<StartRequest> = {}) =>
    executions.start(tenant, { workflowId: id, ...request });
  const reaches = (ref: Ref, status: Execution["status"]) =>
    eventually(async () => {
      const execution = await executions.get(ref);
      expect(execution.status).toBe(status);
      return execution;
    });

  return {
    ...runtime,
    tap,
    /** The warnings and errors so far. */
    logged,
    publish,
    start,
    /** Starts a workflow and waits for the end. */
    finish: (workflow: Ref, input: Json = null) => start(workflow, { input, waitMs: PATIENCE_MS }),
    /** Publishes a document and runs it to its end. Gives the execution as it is read back. */
    run: async (document: Json, input: Json = null) =>
      executions.get(await start(await publish(document), { input, waitMs: PATIENCE_MS })),
    reaches,
    /** The output of an execution, once it has succeeded. */
    outputOf: async (ref: Ref) => history.output(await reaches(ref, "SUCCEEDED")),
    /** Its error, once it has failed. */
    errorOf: async (ref: Ref) => history.error(await reaches(ref, "FAILED")),
    /** Its open questions, once there are so many. */
    asked: (ref: Ref, count = 1) =>
      eventually(async () => {
        const questions = await runtime.questions.of(await executions.get(ref));
        expect(questions).toHaveLength(count);
        return questions;
      }),
    /** A workflow's executions, oldest first. */
    executionsOf: async ({ tenant, id }: Ref) =>
      (await executions.list(tenant, { workflowId: id, first: 1000 })).edges.map(({ node }) => node).reverse(),
    findEvent: runtime.events.find.bind(runtime.events),
    sendEvent: runtime.events.send.bind(runtime.events),
    events: (ref: Ref, after = 0) => collect(subscriptions.executionEvents(ref, after)),
    /** Each node's status, or the reason for its skip. */
    async fates(ref: Ref) {
      const { edges } = await history.nodeRuns(await executions.get(ref), { first: 1000 });
      return Object.fromEntries(edges.map(({ node }) => [node.nodeId, node.skipReason ?? node.status]));
    },
  };
}

export type TestRuntime = ReturnType<typeof withShortcuts>;

/** One real database for a test file, emptied after each test, on which a test opens as many runtimes as it likes. */
export function useRuntimes() {
  const opened: Runtime[] = [];
  let tables: string[] = [];
  let url = "";
  const world = {
    database: undefined as unknown as Database,
    mock: undefined as unknown as MockService,

    async open(options: OpenOptions = {}): Promise<TestRuntime> {
      const { nodeTypes, limits, secretKey = "k".repeat(32), role, maxExecutions, takeoverMs } = options;
      const tap = new DatabaseTap(world.database);
      const logged: string[] = [];
      const note = (fields: object, message: string) => void logged.push(`${message} ${JSON.stringify(fields)}`);
      const runtime = await createRuntime({
        database: tap.database,
        registry: registryWith(nodeTypes),
        secretKey,
        spareSecretKey: options.spareSecretKey,
        grantHosts: options.grantHosts ?? ["*"],
        grantModel: options.grantModel,
        role,
        maxExecutions,
        keepSucceededDays: options.keepSucceededDays,
        keepFailedDays: options.keepFailedDays,
        defaultProvider: options.defaultProvider,
        cluster: takeoverMs === undefined ? undefined : { directUrl: url, redisUrl, takeoverMs },
        allowHosts: ["127.0.0.1"],
        limits: { ...DEFAULT_LIMITS, ...limits },
        log: { info() {}, warn: note, error: note },
      });
      let closing: Promise<void> | undefined;
      const close = (graceMs?: number) => (closing ??= runtime.close(graceMs));
      opened.push({ ...runtime, close });
      return withShortcuts({ ...runtime, close }, tap, logged);
    },

    async query(text: string) {
      return [...((await world.database.orm.execute(sql.raw(text))) as Record<string, unknown>[])];
    },

    /** Every row of every table, as text. */
    async dump(): Promise<string> {
      const rows = tables.map((table) => world.query(`select t::text from stepgraph.${table} as t`));
      return JSON.stringify(await Promise.all(rows));
    },
  };

  beforeAll(async () => {
    const location = await newDatabaseLocation();
    url = "url" in location ? location.url : "";
    world.database = await openDatabase(location);
    const listed = await world.query(
      "select tablename::text from pg_tables where schemaname = 'stepgraph' and tablename not like '%migrations'",
    );
    tables = listed.map(({ tablename }) => String(tablename));
  });
  beforeEach(async () => {
    world.mock = await startMockService();
  });
  afterEach(async () => {
    vi.useRealTimers();
    vi.restoreAllMocks();
    await Promise.all(opened.splice(0).map((runtime) => runtime.close(0)));
    await world.mock.close();
    // In one statement, so that references between the tables don't matter.
    const deletes = tables.map((table) => `${table}_rows as (delete from stepgraph.${table})`);
    await world.query(`with ${deletes.join()} select 1`);
  });
  afterAll(() => world.database.close());
  return world;
}
