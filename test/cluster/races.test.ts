import { describe, expect, test } from "vitest";
import { sql } from "../../src/store/drizzle.js";
import { dueInTurn } from "../../src/store/due.js";
import { refusal, send } from "../runtime/debug/debugging.js";
import { serverUrl } from "../support/database.js";
import { connectionLost } from "../support/database-tap.js";
import { ask, chain, fan, node } from "../support/graph.js";
import { hang } from "../support/mock-service.js";
import { BOT_TOKEN, mockTelegram } from "../support/mock-telegram.js";
import { eventually, skipTime, type TestRuntime, useRuntimes } from "../support/runtime.js";

describe.runIf(serverUrl)("races between instances", () => {
  const world = useRuntimes();

  async function instance(options: Parameters<typeof world.open>[0] = {}): Promise<TestRuntime> {
    const runtime = await world.open({ takeoverMs: 6000, ...options });
    await runtime.recover();
    return runtime;
  }

  const sleep = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

  /** Instances that have just met wake all their watchers, which would hide a lost wake-up. */
  const acquainted = () => sleep(200);

  /** An execution that stays with its owner, and has a question. */
  async function busy(owner: TestRuntime) {
    world.mock.on("/stuck", hang);
    const workflow = await owner.publish(fan({ call: send(world.mock.url("/stuck")), q: ask("?") }));
    const execution = await owner.start(workflow);
    const [{ id: interactionId }] = await owner.asked(execution);
    await eventually(() => expect(world.mock.calls("/stuck")).toHaveLength(1));
    return { execution, answer: { interactionId, answer: { value: 1 } } };
  }

  test("a caller gets its answer though its look at the execution failed", async () => {
    const [owner, other] = [await instance(), await instance()];
    const { execution } = await busy(owner);
    await owner.executions.stop(execution);
    await acquainted();
    other.tap.breakStatement(1);
    expect((await other.executions.settle({ execution, isNew: false }, 3000)).status).toBe("STOPPED");
  });

  test("a workflow's subscriber gets the results of an older run, though the news of them was lost", async () => {
    const [owner, watcher] = [await instance(), await instance()];
    const workflow = await owner.publish(chain({ q: ask("?") }));
    const execution = await owner.finish(workflow);
    const [{ id: interactionId }] = await owner.asked(execution);
    await acquainted();
    const results = await watcher.subscriptions.nodeResultsOfWorkflow(workflow);
    const heard: string[] = [];
    const hearing = (async () => {
      for await (const { nodeId } of results) heard.push(nodeId);
    })();
    // It tells nobody of its commits, like an instance that dies right after them.
    const silent = await world.open();
    await silent.questions.answer(execution, { interactionId, answer: { value: 1 }, waitMs: 5000 });
    await owner.close();
    await eventually(() => expect(heard).toEqual(["q", "end"]));
    await results.return?.();
    await hearing;
  });

  test("a sender that loses the database after storing a command says that it may have been carried out", async () => {
    const [owner, other] = [await instance(), await instance()];
    const { execution, answer } = await busy(owner);
    other.tap.onStatement = async (statement) => {
      if ((await world.query("select from stepgraph.commands")).length > 0) throw connectionLost();
      return statement();
    };
    await expect(other.questions.answer(execution, answer)).rejects.toMatchObject(
      refusal("UNAVAILABLE", "may have been carried out"),
    );
    await eventually(async () => expect((await owner.fates(execution)).q).toBe("SUCCEEDED"));
  });

  test("a command for an execution that its owner cannot open is refused in the end", async () => {
    const owner = await instance();
    const execution = await owner.finish(await owner.publish(chain({ q: ask("?") })));
    await world.query("update stepgraph.executions set owner = (select id from stepgraph.instances), epoch = 7");
    owner.tap.onRead = () => Promise.reject(new Error("unreadable"));
    const other = await instance();
    const sent = new Set<unknown>();
    other.tap.onStatement = async (statement) => {
      const rows = await statement();
      for (const { id } of await world.query("select id from stepgraph.commands")) sent.add(id);
      if (sent.size === 3) skipTime(60_000);
      return rows;
    };
    await expect(other.executions.stop(execution)).rejects.toMatchObject(refusal("UNAVAILABLE", "try again"));
    expect(sent.size).toBe(3);
  });

  test("an instance that shuts down tells the others of a turn that it has opened", async () => {
    const leaving = await instance();
    const { execution: stuck } = await busy(leaving);
    world.mock.on("/first", hang);
    const chat = await leaving.publish(chain({ call: send(`${world.mock.url("/")}{{ start }}`) }));
    const first = await leaving.start(chat, { input: "first", conversationId: "ada" });
    await eventually(() => expect(world.mock.calls("/first")).toHaveLength(1));
    const next = await leaving.start(chat, { input: "next", conversationId: "ada" });
    const staying = await instance();
    const closing = leaving.close();
    await acquainted();
    // So that the news of the first run's end comes well before the turn is opened.
    leaving.tap.onStatement = (statement) => sleep(30).then(statement);
    await staying.executions.stop(first);
    // Sooner than the sweep.
    const { status } = await staying.executions.settle({ execution: next, isNew: false }, 3000);
    await staying.executions.stop(stuck);
    await closing;
    expect(status).toBe("SUCCEEDED");
  });

  test("a chat is asked the question that a worker other than its bot's failed to send", async () => {
    const telegram = mockTelegram(world.mock);
    const leader = await instance({ maxExecutions: 1 });
    await busy(leader);
    await instance();
    await leader.secrets.set("default", "BOT_TOKEN", BOT_TOKEN);
    const trigger = { type: "telegram", token: "{{ $secrets.BOT_TOKEN }}", apiUrl: world.mock.url("") };
    await leader.publish(chain({ start: node("start", { triggers: [trigger] }), q: ask("Sure?") }));
    await acquainted();
    telegram.refusals.push({ status: 502, json: { ok: false } });
    telegram.write("hello");
    await eventually(() => expect(telegram.texts()).toEqual([expect.stringContaining("Sure?")]));
    expect(telegram.refusals).toEqual([]);
  });
});

describe.runIf(serverUrl)("picking a tenant's due executions", () => {
  const world = useRuntimes();

  /** So many executions, spread over so many workflows from that number on. */
  const store = (count: number, first: number, workflows: number, wakesIn: string) =>
    world.query(`
      insert into stepgraph.executions
        (id, workflow_id, started_at, wake_at, version, epoch, position, last_seq, tenant, mode, status)
      select gen_random_uuid(), lpad(to_hex(${first} + i % ${workflows}), 32, '0')::uuid, now(),
        now() + interval '${wakesIn}' + i * interval '1 ms', 1, 1, 1, 1, 'default', 'PRODUCTION', 'WAITING'
      from generate_series(1, ${count}) as i`);

  /** The rows that a turn gets, and the pages that it touches. */
  async function cost() {
    await world.query("analyze stepgraph.executions");
    const explain = sql`explain (analyze, buffers, format json) ${dueInTurn("default", Date.now(), 64)}`;
    const [row] = (await world.database.orm.execute(explain)) as Record<string, { Plan: Record<string, number> }[]>[];
    const { Plan: plan } = row["QUERY PLAN"][0];
    return { rows: plan["Actual Rows"], pages: plan["Shared Hit Blocks"] + plan["Shared Read Blocks"] };
  }

  test("skips sleeping workflows while little is due, and steps over a backlog only once", async () => {
    await store(1000, 2, 1000, "1 day");
    await store(3, 1, 1, "-1 hour");
    const quiet = await cost();
    await store(5000, 1, 1, "-1 hour");
    const busy = await cost();
    expect([quiet.rows, busy.rows]).toEqual([3, 64]);
    expect(quiet.pages).toBeLessThan(200);
    expect(busy.pages).toBeLessThan(8000);
  });
});
