import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, expect, test } from "vitest";
import { chain, post } from "../cli/files.js";
import { hang, startMockService } from "../support/mock-service.js";
import { ServerProcess, until } from "../support/server-process.js";

const mock = await startMockService();
afterAll(() => mock.close());

let server: ServerProcess;

test("SIGTERM lets a call finish and answers who waits for it; the next process repeats no call", async () => {
  server = await ServerProcess.start();
  mock.on("/slow", () => server.prints(/Shutting down/).then(() => sleep(100, undefined)));
  const workflowId = await server.publish(chain(post("slow", mock.url("/slow")), post("next", mock.url("/next"))));
  const start = "mutation($id: ID!) { startExecution(input: { workflowId: $id, waitMs: 50000 }) { id status } }";
  const waiting = server.ask(start, { id: workflowId });
  await until(() => mock.calls("/slow").length);

  expect((await server.kill("SIGTERM")).code).toBe(0);
  const { id, status } = await waiting;
  expect([status, mock.calls("/slow")[0]?.aborted, mock.calls("/next").length]).toEqual(["RUNNING", false, 0]);

  server = await server.restart();
  expect((await server.ended(id)).status).toBe("SUCCEEDED");
  expect([mock.calls("/slow").length, mock.calls("/next").length]).toEqual([1, 1]);
}, 120_000);

test("while it shuts down it takes no work, and a second signal exits at once", async () => {
  mock.on("/hang", hang);
  const workflowId = await server.publish(chain(post("hang", mock.url("/hang"))));
  await server.launch(workflowId);
  await until(() => mock.calls("/hang").length);

  server.child.kill("SIGINT");
  await server.prints(/Shutting down/);
  await expect(server.launch(workflowId)).rejects.toMatchObject({ code: "UNAVAILABLE" });
  expect((await fetch(`${server.origin}/readyz`)).status).toBe(503);
  // Signals that come together count as one.
  await sleep(300);
  expect((await server.kill("SIGINT")).code).toBe(1);
});
