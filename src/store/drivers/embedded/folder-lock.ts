// Node has no flock, and a file with a process id in it goes wrong when ids are reused or containers share a volume.
// A listening socket is the other thing that the kernel takes from a process however it ends. So each contender
// listens on a socket of its own in <folder>/lock, then tries the others': of two, the later always finds the earlier.

import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdir, readdir, realpath, rm, symlink } from "node:fs/promises";
import { connect, createServer, type Server } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf } from "../errors.js";

export type Unlock = () => Promise<void>;

const ATTEMPTS = 6;
/** macOS allows 103 bytes in a socket's path, and Linux 107. */
const MAX_SOCKET_PATH = 103;

/** Takes the folder for ourselves, or gives undefined if anyone else has it, in this process or another. */
export async function lockFolder(folder: string): Promise<Unlock | undefined> {
  if (process.platform === "win32") return lockByPipe(folder);
  const sockets = join(folder, "lock");
  await mkdir(sockets, { recursive: true, mode: 0o700 });
  for (let attempt = 1; ; attempt++) {
    const unlock = await contend(sockets);
    if (unlock !== undefined || attempt === ATTEMPTS) return unlock;
    // Two that start together may both withdraw.
    await sleep(Math.random() * 30 * attempt);
  }
}

async function contend(sockets: string): Promise<Unlock | undefined> {
  const name = randomBytes(6).toString("hex");
  const isLong = Buffer.byteLength(join(sockets, name)) > MAX_SOCKET_PATH;
  const shortcut = isLong ? join(tmpdir(), `stepgraph-${name}`) : sockets;
  if (isLong) await symlink(sockets, shortcut);
  try {
    const server = await listen(join(shortcut, name));
    const unlock = async (): Promise<void> => {
      await close(server);
      await rm(join(sockets, name), { force: true });
    };
    const won = await isAlone(shortcut, name).catch((error) => unlock().then(() => Promise.reject(error)));
    if (won) return unlock;
    await unlock();
    return undefined;
  } finally {
    if (isLong) await rm(shortcut);
  }
}

async function isAlone(sockets: string, ownName: string): Promise<boolean> {
  for (const name of await readdir(sockets)) {
    if (name === ownName) continue;
    if (await isListening(join(sockets, name))) return false;
    await rm(join(sockets, name), { force: true });
  }
  // A rival that tried ours in the instant between bind and listen has removed it, and nobody could find us.
  return isListening(join(sockets, ownName));
}

async function isListening(path: string): Promise<boolean> {
  const socket = connect(path);
  try {
    await once(socket, "connect");
    return true;
  } catch (error) {
    // Any other refusal, such as a frozen holder's full backlog, is no proof that the holder is gone.
    return !["ECONNREFUSED", "ENOENT", "ENOTSOCK"].includes(codeOf(error) ?? "");
  } finally {
    socket.destroy();
  }
}

/** On Windows a pipe's name has one owner and vanishes with it, which is the whole lock. */
async function lockByPipe(folder: string): Promise<Unlock | undefined> {
  const hash = createHash("sha256").update(await realpath(folder));
  try {
    const server = await listen(`\\\\.\\pipe\\stepgraph-${hash.digest("hex")}`);
    return () => close(server);
  } catch (error) {
    if (codeOf(error) === "EADDRINUSE") return undefined;
    throw error;
  }
}

async function listen(path: string): Promise<Server> {
  // Without `exclusive`, the workers of a cluster would share one socket that their primary holds.
  // Without `writableAll`, the folder's owner could not try a socket that a killed root process left behind.
  const server = createServer((socket) => socket.destroy()).listen({ path, exclusive: true, writableAll: true });
  await once(server, "listening");
  return server.unref();
}

function close(server: Server): Promise<void> {
  return new Promise((resolve) => server.close(() => resolve()));
}
