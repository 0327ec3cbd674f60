import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { begin, refusal, send, standing } from "../runtime/debug/debugging.js";
import { serverUrl } from "../support/database.js";
import { connectionLost } from "../support/database-tap.js";
import { ask, assign, chain, end, fan, node, set, wait } from "../support/graph.js";
import { hang } from "../support/mock-service.js";
import { collect, eventually, PATIENCE_MS, type TestRuntime, useRuntimes } from "../support/runtime.js";

describe.runIf(serverUrl)("instances on one database", () => {
  const world = useRuntimes();

  async function instance(options: Parameters<typeof world.open>[0] = {}): Promise<TestRuntime> {
    const runtime = await world.open({ takeoverMs: 6000, ...options });
    await runtime.recover();
    return runtime;
  }

  const called = (path: string, count = 1) => eventually(() => expect(world.mock.calls(path)).toHaveLength(count));
  const stuck = (path = "/stuck") => {
    world.mock.on(path, hang);
    return send(world.mock.url(path));
  };

  test("an API instance runs no node, and its runs wait for a worker", async () => {
    const api = await instance({ role: "api" });
    const workflow = await api.publish(chain({ call: send(world.mock.url("/call")), nap: wait(1100), q: ask("?") }));
    const [execution, unwanted] = [await api.start(workflow), await api.start(workflow)];
    expect([execution.status, (await api.executions.stop(unwanted)).status]).toEqual(["QUEUED", "STOPPED"]);
    const events = api.events(execution);

    await instance({ role: "worker" });
    const [question] = await api.asked(execution);
    const answer = { interactionId: question.id, answer: { value: 1 }, waitMs: PATIENCE_MS };
    expect((await api.questions.answer(execution, answer)).status).toBe("SUCCEEDED");
    expect((await events).map(({ seq }) => seq)).toEqual(Array.from({ length: 13 }, (_, index) => index + 1));
    expect(world.mock.calls("/call")).toHaveLength(1);
  });

  test("a caller who waits is answered, though a worker ended the run before its start's commit was confirmed", async () => {
    const api = await instance({ role: "api" });
    const workflow = await api.publish(chain({ a: set(1) }));
    api.tap.onNextCommit(async (commit) => {
      const rows = await commit();
      await instance({ role: "worker" });
      await eventually(async () =>
        expect(await world.query("select from stepgraph.executions where status = 'SUCCEEDED'")).toHaveLength(1),
      );
      // Until the news of that end has come and gone.
      await sleep(100);
      return rows;
    });
    const request = { workflowId: workflow.id, waitMs: 2000 };
    expect((await api.executions.start("default", request)).status).toBe("SUCCEEDED");
  });

  test("a session is stepped through an API instance", async () => {
    const [api] = [await instance({ role: "api" }), await instance({ role: "worker" })];
    const session = await begin(api, await api.publish(chain({ a: set(1) })));
    const { debugSessions: sessions } = api;
    const stands = [await standing(api, session)];
    for (const move of ["step", "stepBack", "continue"] as const)
      stands.push(await standing(api, await sessions[move](session)));
    expect(stands).toEqual(["PAUSED start", "PAUSED a", "PAUSED start", "SUCCEEDED"]);
  });

  test("an answer, an event and a stop reach an execution that another instance is running", async () => {
    const [owner, other] = [await instance(), await instance()];
    const execution = await owner.start(
      await owner.publish(fan({ call: stuck(), event: node("wait_event", { key: "k" }) })),
    );
    const asking = await owner.start(await owner.publish(fan({ call: stuck("/beside"), q: ask("?") })));
    await Promise.all([called("/stuck"), called("/beside")]);

    const [{ id: interactionId }] = await other.asked(asking);
    const answering = (answer: object) => other.questions.answer(asking, { interactionId, answer: answer as never });
    await expect(answering({ valeu: 1 })).rejects.toMatchObject(refusal("BAD_USER_INPUT", "valeu"));
    const answers = await Promise.allSettled([answering({ value: 1 }), answering({ value: 2 })]);
    expect(answers.map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected"]);
    await other.sendEvent("default", "k", "x".repeat(20_000));
    expect(await other.fates(execution)).toMatchObject({ event: "SUCCEEDED", call: "RUNNING" });

    expect((await other.executions.stop(execution)).status).toBe("STOPPED");
    await eventually(() => expect(world.mock.calls("/stuck")[0].aborted).toBe(true));
    expect([world.mock.calls("/stuck").length, world.mock.calls("/beside").length]).toEqual([1, 1]);
    expect(await world.query("select from stepgraph.commands")).toEqual([]);
  });

  test("a command is carried out once, though the reply to its commit is lost", async () => {
    const [owner, other] = [await instance(), await instance()];
    const execution = await owner.start(await owner.publish(fan({ call: stuck(), q: ask("?") })));
    const [{ id: interactionId }] = await other.asked(execution);
    await called("/stuck");
    owner.tap.onCommit = async (commit) => {
      await commit();
      throw connectionLost();
    };
    await other.questions.answer(execution, { interactionId, answer: { value: 1 } });
    expect((await other.fates(execution)).q).toBe("SUCCEEDED");
  });

  test("a workflow's subscriber gets each result of every instance once, and each run's in order", async () => {
    const [one, two, watcher] = [await instance(), await instance(), await instance({ role: "api" })];
    const workflow = await one.publish(chain({ a: send(world.mock.url("/a")), q: ask("?"), b: set(1) }));
    const results = await watcher.subscriptions.nodeResultsOfWorkflow(workflow);
    const heard = new Map<string, string[]>();
    const hearing = (async () => {
      for await (const { executionId, nodeId } of results)
        heard.set(executionId, [...(heard.get(executionId) ?? []), nodeId]);
    })();
    await Promise.all(
      Array.from({ length: 30 }, async (_, index) => {
        const [starter, answerer] = [
          [one, two],
          [two, watcher],
          [watcher, one],
        ][index % 3];
        const execution = await starter.finish(workflow);
        const [{ id: interactionId }] = await answerer.asked(execution);
        await answerer.questions.answer(execution, { interactionId, answer: { value: 1 } });
      }),
    );
    await eventually(() => expect([...heard.values()]).toEqual(Array(30).fill(["start", "a", "q", "b", "end"])));
    await results.return?.();
    await hearing;
  });

  test("subscribers catch up on what was committed while their instance was not listening", async () => {
    const [owner, watcher] = [await instance(), await instance()];
    const workflow = await owner.publish(chain({ q: ask("?") }));
    const execution = await owner.finish(workflow);
    const events = collect(watcher.subscriptions.executionEvents(execution, 0));
    const quick = await owner.publish(chain({}));
    const results = await watcher.subscriptions.nodeResultsOfWorkflow(quick);
    const [{ id: interactionId }] = await owner.asked(execution);
    await world
      .query(
        "select pg_terminate_backend(pid) from pg_stat_activity where datname = current_database() and query ilike '%listen \"stepgraph%' and pid <> pg_backend_pid()",
      )
      .then((cut) => expect(cut).toHaveLength(2));
    await owner.questions.answer(execution, { interactionId, answer: { value: 1 } });
    await owner.finish(quick);
    expect((await events).at(-1)?.type).toBe("ExecutionFinished");
    expect([(await results.next()).value.nodeId, (await results.next()).value.nodeId]).toEqual(["start", "end"]);
    await results.return?.();
  });

  test("overflow goes to the worker that has room", async () => {
    const [full] = [await instance({ maxExecutions: 1 }), await instance({ maxExecutions: 2 })];
    const workflow = await full.publish(chain({ call: stuck() }));
    for (let run = 0; run < 5; run++) await full.start(workflow);
    await called("/stuck", 3);
    expect((await full.executionsOf(workflow)).filter(({ status }) => status === "QUEUED")).toHaveLength(2);
  });

  test("a conversation keeps its order, and a workflow its limit, across instances", async () => {
    const instances = [await instance(), await instance(), await instance({ role: "api" })];
    const [first] = instances;
    const noting = chain({
      note: assign({ name: "seen", operation: "append", value: "{{ start }}" }),
      nap: wait(5),
      end: end("{{ $vars.seen }}"),
    });
    const chat = await first.publish({ ...noting, variables: { seen: [] }, conversationVariables: ["seen"] });
    const inputs = Array.from({ length: 15 }, (_, index) => index);
    const turns = [];
    for (const input of inputs) turns.push(await instances[input % 3].start(chat, { input, conversationId: "ada" }));
    expect(await first.outputOf(turns[14])).toEqual(inputs);

    let [going, most] = [0, 0];
    world.mock.on("/scarce", async () => {
      most = Math.max(most, ++going);
      await new Promise((resolve) => setTimeout(resolve, 40));
      going--;
      return undefined;
    });
    const scarce = await first.publish({
      ...chain({ call: send(world.mock.url("/scarce")) }),
      settings: { maxConcurrentRuns: 3 },
    });
    const runs = await Promise.all([...inputs, ...inputs].map((input) => instances[input % 3].finish(scarce)));
    expect([new Set(runs.map(({ status }) => status)), most]).toEqual([new Set(["SUCCEEDED"]), 3]);
  });

  test("a schedule starts one run for each tick, and a rate limit holds, across instances", async () => {
    const instances = [await instance(), await instance(), await instance()];
    const start = node("start", { triggers: [{ type: "schedule", cron: "* * * * * *", overlap: true }] });
    const ticking = await instances[0].publish(
      chain({ start, call: send(world.mock.url("/tick"), "{{ $trigger.scheduledAt }}") }),
    );

    const times: number[] = [];
    world.mock.on("/limited", () => void times.push(performance.now()));
    const call = send(world.mock.url("/limited"), null, { rateLimit: { calls: 3, periodMs: 1000 } });
    const limited = await instances[0].publish(chain({ call }));
    const began = performance.now();
    await Promise.all([...instances, ...instances, ...instances].map((each) => each.finish(limited)));
    expect(times.map((time, index) => time - began >= Math.floor(index / 3) * 1000)).toEqual(Array(9).fill(true));

    await instances[1].workflows.unpublish(ticking);
    const ticks = world.mock.calls("/tick").map(({ body }) => body);
    expect(ticks.length).toBeGreaterThan(0);
    expect(new Set(ticks).size).toBe(ticks.length);
  });

  test("an instance that shuts down finishes its call, and the run goes on elsewhere", async () => {
    const [leaving, staying] = [await instance(), await instance()];
    let answer = () => {};
    world.mock.on("/slow", () => new Promise((resolve) => (answer = () => resolve(undefined))));
    const child = await leaving.publish(chain({ call: send(world.mock.url("/child")) }));
    const nodes = { slow: send(world.mock.url("/slow")), sub: node("subworkflow", { workflowId: child.id }) };
    const workflow = await leaving.publish(chain(nodes));
    const execution = await leaving.start(workflow);
    await called("/slow");
    const closing = leaving.close();
    await expect(leaving.start(workflow)).rejects.toMatchObject({ code: "UNAVAILABLE" });
    answer();
    await closing;
    await staying.reaches(execution, "SUCCEEDED");
    expect([world.mock.calls("/slow").length, world.mock.calls("/child").length]).toEqual([1, 1]);
    expect(await world.query("select from stepgraph.instances")).toHaveLength(1);
  });

  test("an instance whose database goes away just after its start stays up, and then works", async () => {
    const api = await instance({ role: "api" });
    const execution = await api.start(await api.publish(chain({ a: set(1) })));
    const worker = await world.open({ takeoverMs: 6000 });
    worker.tap.breakStatement(1, { forGood: true });
    await worker.recover();
    worker.tap.onStatement = (send) => send();
    await api.reaches(execution, "SUCCEEDED");
  });

  test("an acknowledged event is delivered, though its instance failed to and then shut down", async () => {
    const [leaving, staying] = [await instance(), await instance()];
    const workflow = await staying.publish(chain({ paid: node("wait_event", { key: "k" }) }));
    const execution = await staying.reaches(await staying.start(workflow), "WAITING");
    await eventually(async () =>
      expect(await world.query("select from stepgraph.executions where owner is null")).toHaveLength(1),
    );
    leaving.tap.onStatement = async (send) => {
      const rows = await send();
      if ((await world.query("select from stepgraph.events")).length > 0)
        leaving.tap.breakStatement(1, { forGood: true });
      return rows;
    };
    expect(await leaving.sendEvent("default", "k", "paid")).toBe(true);
    await leaving.close();
    await world.query("update stepgraph.events set sent_at = sent_at - interval '1 minute'");
    expect(await staying.outputOf(execution)).toBe("paid");
  });

  test("an instance with another secret key is refused", async () => {
    await instance();
    await expect(instance({ secretKey: "x".repeat(32) })).rejects.toMatchObject(
      refusal("CONFLICT", "STEPGRAPH_SECRET_KEY"),
    );
    expect(await world.query("select from stepgraph.instances")).toHaveLength(1);
  });
});
