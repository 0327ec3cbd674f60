import { describe, expect, test } from "vitest";
import { serverUrl } from "../support/database.js";
import { endings, newFleet, readiness } from "../support/fleet.js";
import { ask, chain, graph, node } from "../support/graph.js";
import { BOT_TOKEN, mockTelegram } from "../support/mock-telegram.js";
import { until } from "../support/server-process.js";

const STOP = "mutation($id: ID!) { stopExecution(id: $id) { status } }";
const ANSWER = "mutation($input: ResumeExecutionInput!) { resumeExecution(input: $input) { id } }";
const QUESTIONS = "query($id: ID!) { execution(id: $id) { interactions { id } } }";

describe.runIf(serverUrl).concurrent("a worker that is lost", () => {
  test.for(["SIGKILL", "SIGSTOP"] as const)(
    "after %s its runs go on elsewhere, with each command and event once",
    async (signal, context) => {
      const fleet = await newFleet(context, { STEPGRAPH_TAKEOVER_MS: "3000" });
      const { call, mock } = fleet;
      const [api, lost] = await Promise.all([fleet.serve("api"), fleet.serve("worker")]);
      const releases = ["/slow", "/beside", "/stuck"].map(fleet.hold);
      const beside = { beside: call("/beside"), q: ask("?"), answered: call("/answered") };
      const documents = [
        chain({ before: call("/before"), slow: call("/slow"), after: call("/after") }),
        graph(beside, "start > beside > end", "start > q > answered > end"),
        chain({ stuck: call("/stuck"), never: call("/never") }),
      ];
      const ids = await Promise.all(documents.map(async (each) => api.launch(await api.publish(each))));
      const [, asking, unwanted] = ids;
      const heard = Promise.all(ids.map((id) => api.events(id)));
      await Promise.all(["/slow", "/beside", "/stuck"].map((path) => fleet.called(path)));
      const [{ id: interactionId }] = (await api.ask(QUESTIONS, { id: asking })).interactions;
      const heir = await fleet.serve("worker");

      lost.child.kill(signal);
      const answer = () => api.ask(ANSWER, { input: { executionId: asking, interactionId, answer: { value: 1 } } });
      const [stopped, answers] = await Promise.all([
        api.ask(STOP, { id: unwanted }),
        Promise.allSettled([answer(), answer()]),
      ]);
      expect(stopped.status).toBe("STOPPED");
      expect(answers.map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected"]);
      await Promise.all([fleet.called("/slow", 2), fleet.called("/beside", 2)]);
      for (const release of releases) release();
      expect(await endings(api, ids)).toEqual(["SUCCEEDED", "SUCCEEDED", "STOPPED"]);
      const ended = await Promise.all(ids.map((id) => api.execution(id)));

      if (signal === "SIGSTOP") {
        // It wakes to the answers of its calls, and then is the only worker.
        lost.child.kill("SIGCONT");
        await heir.kill("SIGTERM");
        await readiness(lost, 200);
        expect(await endings(api, [await api.launch(await api.publish(chain({})))])).toEqual(["SUCCEEDED"]);
        expect((await lost.kill("SIGTERM")).code).toBe(0);
      }
      expect(await Promise.all(ids.map((id) => api.execution(id)))).toEqual(ended);
      const counts = ["/before", "/slow", "/after", "/answered", "/never"].map((path) => mock.calls(path).length);
      expect(counts).toEqual([1, 2, 1, 1, 0]);
      expect(fleet.keys("/slow")).toEqual(Array(2).fill(fleet.keys("/slow")[0] ?? "a key"));
      expect((await heard).map((events) => events.map(({ seq }) => seq))).toEqual(
        ended.map(({ lastSeq }) => Array.from({ length: lastSeq }, (_, index) => index + 1)),
      );
      expect(await fleet.sql`select from stepgraph.commands`).toHaveLength(0);
    },
  );

  test("one worker listens to a Telegram bot, and another once that has left or died", async (context) => {
    const fleet = await newFleet(context, { STEPGRAPH_TAKEOVER_MS: "3000" });
    const telegram = mockTelegram(fleet.mock);
    const leaving = await fleet.serve("worker");
    const dying = await fleet.serve("worker");
    const api = await fleet.serve();
    await api.ask(`mutation { setSecret(name: "BOT", value: "${BOT_TOKEN}") }`);
    const trigger = { type: "telegram", token: "{{ $secrets.BOT }}", apiUrl: fleet.mock.url("") };
    const start = node("start", { triggers: [trigger] });
    await api.publish(chain({ start, end: node("end", { output: "{{ start.text }}" }) }));
    const echoes = async (text: string) => {
      telegram.write(text);
      await until(() => telegram.texts().includes(text) && telegram.pending.length === 0);
      // An empty poll takes 200 ms, so two listeners would make five in half this time.
      const polls = () => fleet.mock.calls(`/bot${BOT_TOKEN}/getUpdates`).length;
      const [before, began] = [polls(), performance.now()];
      await until(() => polls() >= before + 5);
      expect(performance.now() - began).toBeGreaterThan(4 * 180);
    };

    await echoes("one");
    await leaving.kill("SIGTERM");
    await echoes("two");
    await dying.kill();
    await echoes("three");
    expect(telegram.texts()).toEqual(["one", "two", "three"]);
  });
});
