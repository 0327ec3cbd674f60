import { randomUUID } from "node:crypto";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { startMockService } from "../support/mock-service.js";
import { Api } from "./api.js";
import { checkCalls } from "./check-calls.js";
import { checkRuns, mostAtOnce, nameOf, readBack, type StoredRun } from "./check-runs.js";
import { Saboteur, TAKEOVER_MS } from "./faults.js";
import { Findings } from "./findings.js";
import { Instance } from "./instance.js";
import type { Options } from "./options.js";
import { copyBuild, removeFence } from "./private-build.js";
import { Relay } from "./relay.js";
import { Postgres, Redis } from "./servers.js";
import { Service } from "./service.js";
import { Traffic } from "./traffic.js";
import { RUN_LIMIT } from "./workflows.js";

const MAX_EXECUTIONS = 12;

/** With nothing moving for this long, runs count as stuck. Without the fence some are bound to be. */
const PATIENCE_MS = 45_000;
const UNFENCED_PATIENCE_MS = 6000;

class Standstill extends Error {}

/** One chaos run: its cluster, its traffic and faults, and the checks afterwards. */
export class Trial {
  readonly findings = new Findings();
  readonly logFile: string;
  private readonly postgres = new Postgres();
  private readonly redis: Redis | undefined;
  private readonly instances: Instance[] = [];
  private readonly adminKey = randomUUID();
  private readonly api = new Api(this.instances, this.adminKey, this.findings);

  constructor(
    private readonly options: Options,
    private readonly folder: string,
  ) {
    this.logFile = join(folder, "log");
    this.redis = options.redis ? new Redis() : undefined;
  }

  /** Gives its figures. */
  async run(): Promise<Record<string, string | number>> {
    const { seed, runs, kinds, faults: faultCount } = this.options;
    const { api, postgres, redis, instances, findings } = this;
    await this.startCluster();
    const service = new Service(await startMockService());
    const traffic = new Traffic(api, seed, runs);
    await traffic.publish(service.url);

    const until = (condition: () => boolean) => this.until(condition, () => traffic.movedAt);
    const note = (line: string) => appendFileSync(this.logFile, `chaos ${new Date().toISOString()} ${line}\n`);
    const saboteur = new Saboteur({ seed, instances, postgres, redis, service, traffic, until, note });
    const began = Date.now();
    try {
      await saboteur.work(kinds, faultCount);
      await until(() => traffic.over === runs);
      // What the last process to wake does wrong must have time to show.
      await sleep(500);
    } catch (error) {
      if (!(error instanceof Standstill)) throw error;
    }
    const seconds = Math.round((Date.now() - began) / 1000);
    await this.checkRows(traffic);

    const stored = await this.readBack(traffic);
    const { faults } = saboteur;
    checkRuns(stored, findings);
    const { repeated, stragglers, takeoversMs } = checkCalls(stored, service.calls, faults, findings);
    const byKind = kinds.map((kind) => `${kind} ${faults.filter((fault) => fault.kind === kind).length}`);
    const limited = stored.filter(({ run }) => run.kind === "limited");
    return {
      runs: `${traffic.over} of ${runs} ended in ${seconds} s, with ${stored.flatMap(({ children }) => children).length} children`,
      faults: `${faults.length}: ${byKind.join(", ")}`,
      calls: `${service.calls.length}: ${repeated} repeated, ${stragglers} of them late from a process that woke`,
      "events shown": traffic.runs.reduce((sum, { seen }) => sum + seen.length, 0),
      "subscriber reconnects": api.reconnects,
      "repeated requests": api.repeatedRequests,
      "most limited runs at once": `${mostAtOnce(limited)} of ${RUN_LIMIT}`,
      takeovers: describeTakeovers(takeoversMs),
    };
  }

  async close(): Promise<void> {
    this.api.close();
    await Promise.all([...this.instances.map((instance) => instance.close()), this.redis?.kill()]);
  }

  private async startCluster(): Promise<void> {
    const { folder, logFile, findings } = this;
    const command = copyBuild(folder);
    if (this.options.withoutFence) removeFence(folder);
    await this.redis?.start();
    const shared = {
      REDIS_URL: this.redis?.url,
      STEPGRAPH_ADMIN_KEY: this.adminKey,
      STEPGRAPH_SECRET_KEY: randomUUID(),
      STEPGRAPH_ALLOW_HOSTS: "127.0.0.1",
      STEPGRAPH_TAKEOVER_MS: String(TAKEOVER_MS),
      STEPGRAPH_GRACE_MS: "5000",
      STEPGRAPH_MAX_EXECUTIONS: String(MAX_EXECUTIONS),
    };
    for (const name of ["A", "B", "C"]) {
      const relay = new Relay(this.postgres.url);
      const env = { ...shared, DATABASE_URL: await relay.open() };
      this.instances.push(new Instance(name, relay, { command, env, logFile, findings }));
    }
    await Promise.all(this.instances.map((instance) => instance.start()));
  }

  private async until(condition: () => boolean, movedAt: () => number): Promise<void> {
    const since = Date.now();
    const patienceMs = this.options.withoutFence ? UNFENCED_PATIENCE_MS : PATIENCE_MS;
    while (!condition()) {
      if (Date.now() - Math.max(since, movedAt()) > patienceMs) throw new Standstill();
      await sleep(10);
    }
  }

  private async readBack(traffic: Traffic): Promise<StoredRun[]> {
    const stored: StoredRun[] = [];
    const { over } = traffic;
    let [count, movedAt] = [0, 0];
    const isRead = (): boolean => {
      if (stored.length > count) [count, movedAt] = [stored.length, Date.now()];
      return count === over;
    };
    void readBack(this.api, traffic.runs, stored);
    await this.until(isRead, () => movedAt).catch(() =>
      this.findings.add("events as stored", `${over - count} runs could not be read back to their end`),
    );
    return [...stored];
  }

  /** Names what is stuck together with its row, and finds executions that no client knows of. */
  private async checkRows({ runs, begun }: Traffic): Promise<void> {
    const rows =
      await this.postgres.query(`select id, ancestors is not null as "isChild", finished_at is null as "isOpen",
      (to_jsonb(e) - 'id' - 'tenant')::text as row from stepgraph.executions as e`);
    const unclaimed = new Map(rows.map((row) => [row.id, row]));
    for (const run of runs.slice(0, begun)) {
      const row = unclaimed.get(run.id)?.row ?? "no known row";
      if (!run.isOver) this.findings.add("run ends", `${nameOf(run)} stands after event ${run.seen.length}: ${row}`);
      unclaimed.delete(run.id);
    }
    for (const { id, isChild, isOpen, row } of unclaimed.values()) {
      if (!isChild) this.findings.add("one execution per start", `no client was told of ${id}: ${row}`);
      else if (isOpen) this.findings.add("run ends", `the child ${id}: ${row}`);
    }
  }
}

function describeTakeovers(timesMs: number[]): string {
  const sorted = timesMs.toSorted((a, b) => a - b);
  if (sorted.length === 0) return "none cut a call off";
  const times = `median ${sorted[sorted.length >> 1]} ms, longest ${sorted.at(-1)} ms`;
  return `${sorted.length}: ${times}, with STEPGRAPH_TAKEOVER_MS=${TAKEOVER_MS}`;
}
