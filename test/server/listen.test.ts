import { once } from "node:events";
import { type IncomingMessage, request, type ServerResponse } from "node:http";
import { Server } from "node:net";
import { text } from "node:stream/consumers";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { listen } from "../../src/server/listen.js";
import { gate } from "../support/database-tap.js";

afterEach(() => vi.restoreAllMocks());

async function echo(req: IncomingMessage, res: ServerResponse) {
  res.end(await text(req));
}

async function open(address = {}, handleRequest = echo) {
  const handleUpgrade = (_, socket) =>
    socket.write("HTTP/1.1 101 OK\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\n");
  const listener = await listen({ handleRequest, handleUpgrade }, { host: "127.0.0.1", port: 0, ...address });
  onTestFinished(listener.close);
  return listener;
}

test("port 0 picks a free port, whose idle connections outlast a load balancer's ten minutes", async () => {
  const { origin } = await open();
  const response = await fetch(origin, { method: "POST", body: "hello" });
  expect(await response.text()).toBe("hello");
  expect(Number(response.headers.get("keep-alive")?.replace("timeout=", ""))).toBeGreaterThan(600);
});

test("no timeout bounds how long an answer may take", async () => {
  const { origin } = await open({}, async (req, res) => void res.end(`${req.socket.timeout || "none"}`));
  for (const _ of ["new connection", "kept connection"]) expect(await (await fetch(origin)).text()).toBe("none");
});

test("an offer to upgrade to HTTP/2 is ignored", async () => {
  const headers = { connection: "Upgrade, HTTP2-Settings", upgrade: "h2c", "http2-settings": "" };
  const [response] = await once(request((await open()).origin, { method: "POST", headers }).end("hello"), "response");
  expect([response.statusCode, await text(response)]).toEqual([200, "hello"]);
});

test("a taken port is refused with what to do", async () => {
  const port = Number(new URL((await open()).origin).port);
  await expect(open({ port })).rejects.toMatchObject({
    name: "StepgraphError",
    message: `Port ${port} on 127.0.0.1 is taken. Stop the program that uses it, or choose another with --port.`,
  });
});

test.each([
  [{ port: 70_000 }, "70000 is not a port"],
  [{ host: "" }, "not an address of this machine"],
])("%j is refused with what to do", async (address, message) => {
  await expect(open(address)).rejects.toMatchObject({
    name: "StepgraphError",
    message: expect.stringContaining(message),
  });
});

// Which ports are forbidden and which names resolve depends on the machine, so the system's answer is played.
test.each([
  ["EACCES", "Choose one from 1024 up"],
  ["EADDRNOTAVAIL", "not an address of this machine"],
  ["ENOTFOUND", "not an address of this machine"],
])("the system's %s is explained", async (code, message) => {
  vi.spyOn(Server.prototype, "listen").mockImplementation(function (this: Server) {
    process.nextTick(() => this.emit("error", Object.assign(new Error(code), { code })));
    return this;
  });
  await expect(open()).rejects.toMatchObject({ name: "StepgraphError", message: expect.stringContaining(message) });
});

test("closing lets an answer finish, cuts off what never does, and frees the port", async () => {
  const [arrived, released] = [gate(), gate()];
  const { origin, close } = await open({}, async (req, res) => {
    if (req.url === "/never") return void res.write("begun");
    arrived.open();
    res.end(await released.opened.then(() => "late"));
  });
  const [, socket] = await once(
    request(origin, { headers: { connection: "upgrade", upgrade: "websocket" } }).end(),
    "upgrade",
  );
  const socketClosed = once(socket.resume(), "close");
  const never = expect((await fetch(`${origin}/never`)).text()).rejects.toThrow("terminated");
  const late = fetch(origin);
  await arrived.opened;

  const closing = close();
  released.open();
  expect(await (await late).text()).toBe("late");
  await Promise.all([closing, never, socketClosed]);
  expect((await open({ port: Number(new URL(origin).port) })).origin).toBe(origin);
});
