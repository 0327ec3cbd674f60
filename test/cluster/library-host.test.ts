import { describe, expect, test } from "vitest";
import { project } from "../cli/files.js";
import { redisUrl, serverUrl } from "../support/database.js";
import { newFleet } from "../support/fleet.js";
import { chain } from "../support/graph.js";
import { Command, SECRET_KEY } from "../support/server-process.js";

/** A run goes from an API to a worker through the queue. Once both are closed, it prints the sockets that are left. */
const HOST = `
  import { once } from "node:events";
  import { setTimeout as sleep } from "node:timers/promises";
  import { createStepgraph } from "stepgraph";
  const { document, ...options } = JSON.parse(process.argv[2]);
  const api = await createStepgraph({ ...options, role: "api" });
  const worker = await createStepgraph({ ...options, role: "worker", maxExecutions: 2 });
  const workflow = await api.workflows.save(document, { publish: true });
  const told = once(process, "SIGUSR2");
  console.log((await api.executions.start(workflow.id, { waitMs: 50000 })).status);
  await told;
  await Promise.all([api.close(), worker.close()]);
  await sleep(300);
  console.log(process.getActiveResourcesInfo().filter((kind) => kind.startsWith("TCP")));`;

describe.runIf(serverUrl).concurrent("a host of the library", () => {
  test.for(["answer", "refuse", "swallow"] as const)(
    "exits by itself after it has closed, when the servers %s",
    async (outage, context) => {
      const fleet = await newFleet(context);
      const [database, redis] = [await fleet.relay(), redisUrl ? await fleet.relay(redisUrl) : undefined];
      const options = { databaseUrl: database.url, redisUrl: redis?.url, secretKey: SECRET_KEY, graceMs: 200 };
      const cwd = await project({ "host.mjs": HOST });
      const host = new Command(["host.mjs", JSON.stringify({ ...options, document: chain({}) })], { cwd });
      await host.prints(/SUCCEEDED/);

      if (outage !== "answer") for (const relay of [database, redis]) relay?.fail(outage);
      const { code, stdout, stderr } = await host.kill("SIGUSR2");
      expect({ code, stdout }, stderr).toEqual({ code: 0, stdout: "SUCCEEDED\n[]\n" });
    },
  );
});
