import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { vi } from "vitest";
import { currentFile } from "./current-file.js";
import { newDatabaseLocation, newFolder } from "./database.js";
import { SHORT_LIFE_FLAGS } from "./node-flags.js";

export const PROJECT = fileURLToPath(new URL("../../", import.meta.url));
/** The built command: `npm test` builds it first. */
export const CLI = join(PROJECT, "dist/cli/main.js");

export const ADMIN_KEY = "test-admin-key-0123456789abcdef0123456789";
export const SECRET_KEY = "test-secret-key-0123456789abcdef0123456789";

export interface ProcessOptions {
  /** The whole environment, beside PATH. */
  env?: Record<string, string | undefined>;
  cwd?: string;
  /** Written to standard input, which is then closed. */
  input?: string;
}

export interface Exit {
  code: number | null;
  stdout: string;
  stderr: string;
}

const alive = currentFile.commands;

/** Waits for a probe to give something, however busy the machine is. */
export function until<Value>(probe: () => Value | Promise<Value>) {
  return vi.waitUntil(probe, { timeout: 50_000, interval: 10 });
}

/** A child process and all that it has printed. It is killed, at the latest, when the test file ends. */
export class Command {
  stdout = "";
  stderr = "";
  readonly child: ChildProcessWithoutNullStreams;
  readonly exited: Promise<Exit>;

  constructor(args: string[], { env, cwd, input }: ProcessOptions = {}, program = process.execPath) {
    const flags = program === process.execPath ? SHORT_LIFE_FLAGS : [];
    this.child = spawn(program, [...flags, ...args], { cwd, env: { PATH: process.env.PATH, ...env } });
    alive.add(this);
    for (const name of ["stdout", "stderr"] as const) {
      this.child[name].setEncoding("utf8").on("data", (text) => {
        this[name] += text;
      });
    }
    // A command may exit before it has read its input.
    this.child.stdin.on("error", () => {}).end(input);
    this.exited = once(this.child, "close").then(([code]) => {
      alive.delete(this);
      return { code, stdout: this.stdout, stderr: this.stderr };
    });
  }

  /** The first match in what it has printed. Throws if it exits first. */
  async prints(pattern: RegExp): Promise<RegExpExecArray> {
    const find = () => pattern.exec(this.stdout) ?? pattern.exec(this.stderr);
    await until(() => find() ?? !alive.has(this));
    const match = find();
    if (match === null) throw new Error(`It exited without printing ${pattern}:\n${this.stdout}${this.stderr}`);
    return match;
  }

  kill(signal: NodeJS.Signals = "SIGKILL"): Promise<Exit> {
    this.child.kill(signal);
    return this.exited;
  }
}

/** Runs the command to its end. */
export function stepgraph(args: string[], options?: ProcessOptions): Promise<Exit> {
  return new Command([CLI, ...args], options).exited;
}

/** Where a server keeps its things: a data folder, and DATABASE_URL when the tests run on PostgreSQL. */
export interface Home {
  data: string;
  env: { DATABASE_URL?: string };
}

export async function newHome(): Promise<Home> {
  const location = await newDatabaseLocation();
  if ("folder" in location) return { data: location.folder, env: {} };
  return { data: join(await newFolder(), "data"), env: { DATABASE_URL: location.url } };
}

export interface ServerOptions extends ProcessOptions {
  /** A new one by default. */
  home?: Home;
  args?: string[];
}

const READY = /ready at (\S+)\/graphql\n/;
/** A worker prints no banner. */
const SERVING = /"origin":"([^"]+)"/;

const EXECUTION =
  "id status output lastSeq error { code message nodeId } nodeRuns { nodes { nodeId status attempts } }";
const EVENT = "__typename seq ... on NodeExecuteAfter { nodeId status }";

/** `stepgraph serve` on a free port, with a GraphQL client. Its nodes may call 127.0.0.1. */
export class ServerProcess extends Command {
  origin = "";
  key = ADMIN_KEY;
  readonly home: Home;

  /** Does not wait until it is ready: `start` does. */
  constructor(private readonly options: ServerOptions & { home: Home }) {
    const { home, args = [], env, cwd } = options;
    const defaults = {
      STEPGRAPH_ADMIN_KEY: ADMIN_KEY,
      STEPGRAPH_SECRET_KEY: SECRET_KEY,
      STEPGRAPH_ALLOW_HOSTS: "127.0.0.1",
      STEPGRAPH_TAKEOVER_MS: "2000",
    };
    super([CLI, "serve", "--port", "0", "--data", home.data, ...args], {
      cwd,
      env: { ...defaults, ...home.env, ...env },
    });
    this.home = home;
  }

  static async start(options: ServerOptions = {}): Promise<ServerProcess> {
    return new ServerProcess({ ...options, home: options.home ?? (await newHome()) }).ready();
  }

  async ready(): Promise<this> {
    this.origin = (await this.prints(this.options.args?.includes("worker") ? SERVING : READY))[1] as string;
    return this;
  }

  /** Kills it, unless it has exited, and starts another like it. */
  async restart(changes: ServerOptions = {}): Promise<ServerProcess> {
    await this.kill();
    return ServerProcess.start({ ...this.options, ...changes });
  }

  post(query: string, variables?: object, headers?: Record<string, string>): Promise<Response> {
    return fetch(`${this.origin}/graphql`, {
      method: "POST",
      headers: { "content-type": "application/json", authorization: `Bearer ${this.key}`, ...headers },
      body: JSON.stringify({ query, variables }),
    });
  }

  /** The value of the operation's one root field. An error is thrown with its `code`. */
  async ask(query: string, variables?: object) {
    return rootField(await (await this.post(query, variables)).json());
  }

  /** Gives the workflow's id. */
  async publish(document: object): Promise<string> {
    const { workflow, diagnostics } = await this.ask(
      "mutation($input: CreateWorkflowInput!) { createWorkflow(input: $input) { workflow { id } diagnostics { message } } }",
      { input: { document, publish: true } },
    );
    if (workflow === null) throw new Error(JSON.stringify(diagnostics));
    return workflow.id;
  }

  /** Gives the execution's id once it is stored. */
  async launch(workflowId: string, input?: unknown): Promise<string> {
    const query = "mutation($input: StartExecutionInput!) { startExecution(input: $input) { id } }";
    return (await this.ask(query, { input: { workflowId, input } })).id;
  }

  execution(id: string) {
    return this.ask(`query($id: ID!) { execution(id: $id) { ${EXECUTION} } }`, { id });
  }

  /** All the events of an execution, once it has ended. */
  async events(id: string) {
    const query = `subscription($id: ID!) { executionEvents(executionId: $id) { ${EVENT} } }`;
    const text = await (await this.post(query, { id }, { accept: "text/event-stream" })).text();
    return [...text.matchAll(/^data: ?(\{.*)$/gm)].map(([, json]) => rootField(JSON.parse(json as string)));
  }

  async ended(id: string) {
    await this.events(id);
    return this.execution(id);
  }
}

// biome-ignore lint/suspicious/noExplicitAny: a reply has the shape of its query
function rootField({ data, errors }: any): any {
  if (errors) throw Object.assign(new Error(errors[0].message), { code: errors[0].extensions?.code });
  return Object.values(data)[0];
}
