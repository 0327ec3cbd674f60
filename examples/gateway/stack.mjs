// Three servers in one process, so that one command runs them. They speak to each other only over HTTP.
import { once } from "node:events";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createStepgraph } from "../../dist/index.js";
import { createGateway } from "./gateway.mjs";
import { createTickets } from "./tickets.mjs";

async function serve(listener, port = 0) {
  const server = createServer(listener);
  await once(server.listen(port, "127.0.0.1"), "listening");
  return { server, url: `http://127.0.0.1:${server.address().port}/graphql` };
}

export async function startStack(port) {
  const data = await mkdtemp(join(tmpdir(), "stepgraph-gateway-"));
  const stepgraph = await createStepgraph({ data });
  await stepgraph.workflows.load("refund", JSON.parse(await readFile(new URL("refund.json", import.meta.url), "utf8")));
  const { secret: key } = await stepgraph.keys.create({ scopes: ["READ", "EXECUTE", "ANSWER"] });
  const handler = await stepgraph.handler();

  const flows = await serve(handler.handleRequest);
  const tickets = await serve(createTickets(flows.url));
  const runtime = createGateway({ stepgraph: flows.url, tickets: tickets.url });
  const gateway = await serve(runtime, port);

  async function close() {
    await runtime.dispose();
    for (const { server } of [gateway, tickets, flows]) server.close().closeAllConnections();
    await stepgraph.close();
    await rm(data, { recursive: true });
  }
  return { url: gateway.url, key, stepgraph, stepgraphServer: flows.server, close };
}
