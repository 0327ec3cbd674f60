import { expect, test } from "vitest";
import { runJob } from "../bench/suites/job.js";
import { ServerProcess } from "../support/server-process.js";

test("the nightly job survives two kills, and repeats only the calls that were in flight", async () => {
  let server = await ServerProcess.start();
  const { repeated, answersMs } = await runJob(
    {
      ask: (query, variables) => server.ask(query, variables),
      publish: (document) => server.publish(document),
      async restartServer() {
        server = await server.restart();
      },
    },
    300,
  );
  expect([repeated, answersMs.length]).toEqual([32, 3]);
});
