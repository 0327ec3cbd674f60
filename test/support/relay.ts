import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { TLSSocket } from "node:tls";
import { newFolder } from "./database.js";

/** `refuse` is a server that has stopped. `swallow` is one that has vanished: its connections stay open, and silent. */
export type Outage = "refuse" | "swallow";

/** Stands between an instance and the server of a URL, on a free port of 127.0.0.1. */
export async function startRelay(target: string) {
  const url = new URL(target);
  const address = { host: url.hostname, port: Number(url.port || (url.protocol === "redis:" ? 6379 : 5432)) };
  const sockets = new Set<Socket>();
  let outage: Outage | undefined;
  const track = (socket: Socket) => {
    sockets.add(socket.on("error", () => {}).on("close", () => sockets.delete(socket)));
    return socket;
  };
  const cut = () => {
    for (const socket of sockets) socket.destroy();
  };

  const server = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
    track(client);
    if (outage === "refuse") client.resetAndDestroy();
    if (outage) return;
    const upstream = track(connect({ ...address, noDelay: true }));
    client.pipe(upstream).on("close", () => outage === "swallow" || client.end());
    upstream.pipe(client).on("close", () => upstream.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  url.host = `127.0.0.1:${(server.address() as AddressInfo).port}`;

  return {
    url: url.href,
    fail(kind: Outage) {
      outage = kind;
      if (kind === "refuse") cut();
      else for (const socket of sockets) socket.unpipe();
    },
    /** The server is back, and resets the connections that it no longer knows. */
    mend() {
      outage = undefined;
      cut();
    },
    /** New connections get through again, and the silent ones stay silent. */
    admit() {
      outage = undefined;
    },
    close() {
      server.close();
      cut();
    },
  };
}

/** Offers TLS, with a certificate of its own, in front of a PostgreSQL that has none. Needs `openssl`. */
export async function startTlsRelay(target: string) {
  const url = new URL(target);
  const address = { host: url.hostname, port: Number(url.port || 5432) };
  const folder = await newFolder();
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -keyout key -out cert";
  execFileSync("openssl", [...request.split(" "), "-addext", "subjectAltName=IP:127.0.0.1"], {
    cwd: folder,
    stdio: "pipe",
  });
  const [key, cert] = ["key", "cert"].map((name) => readFileSync(join(folder, name)));

  const server = createServer((client) => {
    // PostgreSQL's clients first ask in plain text whether it speaks TLS.
    client.on("error", () => {});
    client.once("data", () => {
      client.write("S");
      const secure = new TLSSocket(client, { isServer: true, key, cert });
      pipeline(secure, connect(address), secure, () => {});
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  url.host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { url: url.href, certificate: join(folder, "cert"), close: () => void server.close() };
}
