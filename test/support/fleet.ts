import postgres from "postgres";
import type { TestContext } from "vitest";
import { redisUrl } from "./database.js";
import { post } from "./graph.js";
import { startMockService } from "./mock-service.js";
import { startRelay } from "./relay.js";
import { newHome, type ServerOptions, ServerProcess, until } from "./server-process.js";

/** With this, nothing that a test sees can be the work of a takeover. */
export const NO_TAKEOVER = { STEPGRAPH_TAKEOVER_MS: "120000" };

export type Fleet = Awaited<ReturnType<typeof newFleet>>;

/** Real `serve` processes on one new database, with an outside service. All of it ends with the test. */
export async function newFleet({ onTestFinished }: TestContext, shared: ServerOptions["env"] = {}) {
  const [home, mock] = await Promise.all([newHome(), startMockService()]);
  const url = home.env.DATABASE_URL as string;
  const sql = postgres(url, { max: 1, onnotice: false });
  const servers: ServerProcess[] = [];
  onTestFinished(async ({ task }) => {
    await Promise.all([...servers.map((server) => server.kill()), mock.close(), sql.end()]);
    if (task.result?.state === "fail") for (const { stderr } of servers) console.log(stderr);
  });

  function spawn(role: string, { args = [], env, cwd }: ServerOptions = {}): ServerProcess {
    const options = { home, cwd, args: ["--role", role, ...args], env: { REDIS_URL: redisUrl, ...shared, ...env } };
    const server = new ServerProcess(options);
    servers.push(server);
    return server;
  }

  return {
    url,
    home,
    mock,
    sql,
    spawn,
    serve: (role = "all", options?: ServerOptions) => spawn(role, options).ready(),
    async relay(target = url) {
      const relay = await startRelay(target);
      onTestFinished(relay.close);
      return relay;
    },
    call: (path: string) => post(mock.url(path)),
    called: (path: string, count = 1) => until(() => mock.calls(path).length >= count),
    /** The idempotency keys of the calls to a path. */
    keys: (path: string) => mock.calls(path).map(({ headers }) => headers["idempotency-key"]),
    /** Keeps the calls to a path waiting, until the function that it gives is called. */
    hold(path: string): () => void {
      let release = () => {};
      const released = new Promise<undefined>((resolve) => {
        release = () => resolve(undefined);
      });
      mock.on(path, () => released);
      return release;
    },
  };
}

export async function statusOf(server: ServerProcess, path = "/readyz"): Promise<number> {
  const response = await fetch(server.origin + path);
  await response.text();
  return response.status;
}

export const readiness = (server: ServerProcess, status: number) =>
  until(async () => (await statusOf(server)) === status);

export const times = <Value>(count: number, make: (index: number) => Promise<Value>) =>
  Promise.all(Array.from({ length: count }, (_, index) => make(index)));

/** The statuses in which the executions end. */
export const endings = (server: ServerProcess, ids: string[]) =>
  Promise.all(ids.map(async (id) => (await server.ended(id)).status));

/** Its log's warnings and errors, and whatever else it printed there. */
export const complaints = ({ stderr }: ServerProcess) =>
  stderr.split("\n").filter((line) => line !== "" && !line.startsWith('{"level":30'));
