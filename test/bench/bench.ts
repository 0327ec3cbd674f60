import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { createClient } from "graphql-ws";
import postgres from "postgres";
import { Pool } from "undici";
import WebSocket from "ws";
import { type Child, startChild } from "./child.js";
import { applyLoad } from "./load.js";

export type DatabaseKind = "embedded" | "postgres";

export const CLI = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));
const ECHO = fileURLToPath(new URL("echo-service.mjs", import.meta.url));
const KEY = randomBytes(24).toString("hex");
export const HEADERS = { "content-type": "application/json", authorization: `Bearer ${KEY}` };

export const CLIENTS = 64;
export const START = "mutation($input: StartExecutionInput!) { startExecution(input: $input) { id status output } }";

interface InstanceOptions {
  role?: string;
  env?: NodeJS.ProcessEnv;
}

type Run = (n: number) => Promise<unknown>;

async function onServer(statement: string) {
  const server = postgres(process.env.TEST_DATABASE_URL as string, { onnotice: false });
  await server.unsafe(statement).finally(() => server.end());
}

/** The built server on a new database, with clients for it and an echo service to call. */
export class Bench {
  server!: Child;
  echo!: Child;
  readonly folder = mkdtempSync(join(tmpdir(), "stepgraph-bench-"));
  private pool!: Pool;
  private readonly databaseName = `bench_${randomBytes(6).toString("hex")}`;

  private constructor(
    readonly database: DatabaseKind,
    readonly seconds: number,
    readonly report: (label: string, value: number) => void,
  ) {}

  static async open(database: DatabaseKind, seconds: number, report: Bench["report"]) {
    const bench = new Bench(database, seconds, report);
    if (database === "postgres") await onServer(`create database ${bench.databaseName}`);
    bench.echo = await startChild((port) => [ECHO, port]);
    await bench.startServer();
    return bench;
  }

  async restartServer(options?: InstanceOptions) {
    await Promise.all([this.pool.destroy(), this.server.kill()]);
    await this.startServer(options);
  }

  /** One more on the same database, which the caller kills. */
  startInstance({ role = "all", env }: InstanceOptions = {}) {
    return startChild((port) => [CLI, "serve", "--port", port, "--data", this.folder, "--role", role], {
      ...(this.database === "postgres" && { DATABASE_URL: this.databaseUrl }),
      STEPGRAPH_ADMIN_KEY: KEY,
      STEPGRAPH_ALLOW_HOSTS: "127.0.0.1",
      STEPGRAPH_LOG_LEVEL: "error",
      ...env,
    });
  }

  async close() {
    await Promise.all([this.pool.destroy(), this.server.kill(), this.echo.kill()]);
    if (this.database === "postgres") await onServer(`drop database ${this.databaseName} with (force)`);
    rmSync(this.folder, { recursive: true, force: true });
  }

  /** The value of the operation's one root field. */
  async ask(query: string, variables?: object) {
    const body = JSON.stringify({ query, variables });
    const reply = await this.pool.request({ method: "POST", path: "/graphql", headers: HEADERS, body });
    return rootField(await reply.body.json());
  }

  /** A graphql-ws client. Dispose of it. */
  socket({ origin } = this.server) {
    const url = `${origin.replace("http", "ws")}/graphql`;
    return createClient({ url, webSocketImpl: WebSocket, lazy: false, retryAttempts: 0, connectionParams: HEADERS });
  }

  async publish(document: object): Promise<string> {
    const { workflow, diagnostics } = await this.ask(
      "mutation($input: CreateWorkflowInput!) { createWorkflow(input: $input) { workflow { id } diagnostics { message } } }",
      { input: { document, publish: true } },
    );
    assert.ok(workflow, JSON.stringify(diagnostics));
    return workflow.id;
  }

  /** Runs a workflow to its end, which must be a success. */
  async run(workflowId: string, input: unknown) {
    const execution = await this.ask(START, { input: { workflowId, input, waitMs: 600_000 } });
    assert.equal(execution.status, "SUCCEEDED");
    return execution;
  }

  /** Reports the median with one client, after a warm-up. */
  async latency(label: string, run: Run) {
    await applyLoad(run, 1, this.seconds / 2);
    const { p50 } = await applyLoad(run, 1, this.seconds);
    this.report(`${label}, p50 (ms)`, p50);
    return p50;
  }

  async throughput(label: string, run: Run) {
    await applyLoad(run, CLIENTS, this.seconds);
    this.report(`${label}, ${CLIENTS} clients (runs/s)`, (await applyLoad(run, CLIENTS, this.seconds)).perSecond);
  }

  /** How much tables and indexes grow by the action, dead rows aside. Undefined on the embedded database. */
  async growth(action: () => Promise<unknown>) {
    if (this.database === "embedded") return void (await action());
    const sql = postgres(this.databaseUrl, { onnotice: false });
    const size = async () => {
      await sql`vacuum full stepgraph.executions, stepgraph.journal, stepgraph.journal_values`;
      const [row] = await sql`select sum(pg_total_relation_size(relid)) as size from pg_stat_user_tables`;
      return Number(row?.size);
    };
    const before = await size();
    await action();
    return (await size().finally(() => sql.end())) - before;
  }

  private get databaseUrl() {
    return Object.assign(new URL(process.env.TEST_DATABASE_URL as string), { pathname: this.databaseName }).href;
  }

  private async startServer(options?: InstanceOptions) {
    this.server = await this.startInstance(options);
    this.pool = new Pool(this.server.origin, { connections: CLIENTS, headersTimeout: 0 });
  }
}

export function rootField({ data, errors }) {
  if (errors) throw new Error(errors[0].message);
  return Object.values(data)[0];
}
