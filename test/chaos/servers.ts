import { type ChildProcess, execFile, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import postgres from "postgres";
import { freePort } from "../support/free-port.js";

/** The PostgreSQL that .ci/with-postgres has started for this run. */
export class Postgres {
  readonly url: string;
  private readonly control: string;

  constructor() {
    const { TEST_DATABASE_URL: url, TEST_POSTGRES_CONTROL: control } = process.env;
    if (!url || !control) throw new Error("This needs a PostgreSQL of its own. Start it with: npm run chaos");
    this.url = url;
    this.control = control;
  }

  /** `immediate` is a crash: the next start replays the log. */
  async stop(mode: "fast" | "immediate"): Promise<void> {
    await promisify(execFile)(this.control, ["stop", "--mode", mode]);
  }

  async start(): Promise<void> {
    await promisify(execFile)(this.control, ["start"]);
  }

  async query(text: string) {
    const client = postgres(this.url, { max: 1 });
    return client.unsafe(text).finally(() => client.end());
  }
}

/** A Redis that keeps nothing on disk, so that a restart loses every job. */
export class Redis {
  private readonly password = randomUUID();
  private port = 0;
  private child: ChildProcess | undefined;

  get url(): string {
    return `redis://:${this.password}@127.0.0.1:${this.port}`;
  }

  async start(): Promise<void> {
    this.port ||= await freePort();
    const settings = ["--bind", "127.0.0.1", "--port", String(this.port), "--save", "", "--requirepass", this.password];
    const child = spawn("redis-server", settings);
    await once(child, "spawn").catch((cause) => {
      throw new Error("--redis needs redis-server on the PATH.", { cause });
    });
    this.child = child;
    await new Promise<void>((resolve, reject) => {
      createInterface(child.stdout).on("line", (line) => line.includes("Ready to accept") && resolve());
      child.on("close", (code) => reject(new Error(`redis-server exited with ${code}.`)));
    });
  }

  async kill(): Promise<void> {
    if (this.child?.kill("SIGKILL")) await once(this.child, "close");
  }
}
