import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import type { Findings } from "./findings.js";
import type { Relay } from "./relay.js";

const SIGN_CALLS = new URL("sign-calls.mjs", import.meta.url).href;
const READY = /ready at (\S+)\/graphql/;

/** A start is refused while the database or Redis is away, and a supervisor then tries again. */
const REFUSED_START = /^error: Cannot use (the database|Redis)/m;
const START_TRIES = 30;

/** Well above the grace time that the instances are given. */
const SHUTDOWN_MS = 30_000;

export interface InstanceOptions {
  command: string;
  env: Record<string, string | undefined>;
  logFile: string;
  findings: Findings;
}

/** A place in the cluster, and the `serve` process that fills it at the moment. */
export class Instance {
  /** Undefined while no process listens. */
  origin: string | undefined;
  private child!: ChildProcess;
  private exited: Promise<unknown[]> = Promise.resolve([]);
  private isMeantToEnd = false;
  private isClosed = false;
  private lastWords = "";

  constructor(
    readonly name: string,
    readonly relay: Relay,
    private readonly options: InstanceOptions,
  ) {}

  get pid(): number {
    return this.child.pid as number;
  }

  async start(): Promise<void> {
    for (let tries = 1; !this.isClosed && !(await this.tryStart()) && !this.isClosed; tries++) {
      if (!REFUSED_START.test(this.lastWords)) this.blame("could not start");
      if (tries === START_TRIES) throw new Error(`Instance ${this.name} does not start: ${this.lastWords}`);
      await sleep(300);
    }
  }

  signal(signal: "SIGSTOP" | "SIGCONT"): void {
    this.child.kill(signal);
  }

  async kill(): Promise<void> {
    this.isMeantToEnd = true;
    this.child?.kill("SIGKILL");
    await this.exited;
  }

  async terminate(): Promise<void> {
    this.isMeantToEnd = true;
    this.child.kill("SIGTERM");
    const overdue = setTimeout(() => this.child.kill("SIGKILL"), SHUTDOWN_MS);
    const [code, signal] = await this.exited;
    clearTimeout(overdue);
    if (code !== 0 && !this.isClosed) this.blame(`answered SIGTERM with ${code ?? `a hang (${signal})`}`);
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.kill();
    this.relay.close();
  }

  private tryStart(): Promise<boolean> {
    const { command, env, logFile } = this.options;
    const child = spawn(process.execPath, ["--import", SIGN_CALLS, command, "serve", "--port", "0"], { env });
    this.child = child;
    this.isMeantToEnd = false;
    this.lastWords = "";
    this.exited = once(child, "close");
    createInterface(child.stderr).on("line", (line) => {
      this.lastWords = `${this.lastWords}\n${line}`.slice(-1500);
      appendFileSync(logFile, `${this.name} ${line}\n`);
    });
    return new Promise((resolve) => {
      createInterface(child.stdout).on("line", (line) => {
        this.origin ??= READY.exec(line)?.[1];
        if (this.origin) resolve(true);
      });
      child.on("close", (code, signal) => {
        const hasCrashed = this.origin !== undefined && !this.isMeantToEnd;
        this.origin = undefined;
        resolve(false);
        if (!hasCrashed) return;
        this.blame(`exited by itself with ${code ?? signal}`);
        void this.start();
      });
    });
  }

  private blame(what: string): void {
    this.options.findings.add("process stays up", `${this.name} (pid ${this.pid}) ${what}: ${this.lastWords}`);
  }
}
