import { newFolder } from "./database.js";
import { freePort } from "./free-port.js";
import { Command } from "./server-process.js";

export const REDIS_PASSWORD = "hunter2-of-redis";

/** An empty Redis that a test may kill. `redis-server` must be on the PATH. */
export async function startRedis(wantedPort?: number) {
  const port = wantedPort ?? (await freePort());
  const args = ["--bind", "127.0.0.1", "--port", `${port}`, "--save", "", "--requirepass", REDIS_PASSWORD];
  const command = new Command(args, { cwd: await newFolder() }, "redis-server");
  await command.prints(/Ready to accept connections/);
  return { command, port, url: `redis://:${REDIS_PASSWORD}@127.0.0.1:${port}` };
}
