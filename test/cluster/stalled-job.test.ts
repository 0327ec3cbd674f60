import { randomUUID } from "node:crypto";
import { expect, onTestFinished, test } from "vitest";
import { BullQueue } from "../../src/adapters/queue/bull-queue.js";
import { postgresBackend } from "../../src/adapters/queue/postgres-backend.js";
import { redisBackend } from "../../src/adapters/queue/redis-backend.js";
import { routesOf } from "../../src/store/drivers/routes.js";
import { newServerLocation, redisUrl, serverUrl } from "../support/database.js";
import { until } from "../support/server-process.js";

test.runIf(serverUrl)("a tenant whose job a worker took and never finished gets its turn again", async () => {
  const backend = redisUrl
    ? await redisBackend(redisUrl, randomUUID())
    : postgresBackend(routesOf((await newServerLocation()).url));
  const queue = new BullQueue(backend);
  onTestFinished(() => queue.close());
  await queue.offer("ada");

  const death = new AbortController();
  const worker = (await backend.open(death.signal)).openWorker();
  expect((await worker.getNextJob("token"))?.data).toEqual({ tenant: "ada" });
  death.abort();

  expect(await until(() => queue.take())).toBe("ada");
});
