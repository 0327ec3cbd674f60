import { expect, test } from "vitest";
import type { Ref } from "../../src/store/ids.js";
import { atEveryStatement, FAULTS } from "../support/faults.js";
import { ask, chain, graph, node, set, when } from "../support/graph.js";
import { eventually, PATIENCE_MS, type TestRuntime, useRuntimes } from "../support/runtime.js";
import { send } from "./debug/debugging.js";

const world = useRuntimes();

/** A service that answers only when it is told to, oldest call first. */
function heldService(path = "/held") {
  const waiting: (() => void)[] = [];
  let isOpen = false;
  world.mock.on(path, () => (isOpen ? undefined : new Promise((resolve) => waiting.push(() => resolve(undefined)))));
  const seen = () => world.mock.calls(path).map(({ body }) => JSON.parse(body));
  return {
    call: send(world.mock.url(path), "{{ start }}"),
    seen,
    reaches: (count: number) => eventually(() => expect(seen()).toHaveLength(count)),
    answerOne: () => waiting.shift()?.(),
    open() {
      isOpen = true;
      for (const answer of waiting.splice(0)) answer();
    },
  };
}

async function startInOrder(runtime: TestRuntime, workflow: Ref, inputs: (string | number)[], request = {}) {
  const started = [];
  for (const input of inputs) started.push(await runtime.start(workflow, { input, ...request }));
  return started;
}

const statusesOf = async (runtime: TestRuntime, workflow: Ref) =>
  (await runtime.executionsOf(workflow)).map(({ status }) => status);

const limited = (maxConcurrentRuns: number | undefined, document: object) =>
  ({ ...document, settings: maxConcurrentRuns ? { maxConcurrentRuns } : {} }) as never;

test("a worker runs so many executions at once, and the rest stay QUEUED until there is room", async () => {
  const runtime = await world.open({ maxExecutions: 2 });
  const service = heldService();
  const workflow = await runtime.publish(chain({ call: service.call }));
  const started = await startInOrder(runtime, workflow, [0, 1, 2, 3, 4]);
  await service.reaches(2);
  expect(await statusesOf(runtime, workflow)).toEqual(["RUNNING", "RUNNING", "QUEUED", "QUEUED", "QUEUED"]);

  await runtime.executions.stop(started[2]);
  service.answerOne();
  await service.reaches(3);
  expect(service.seen()[2]).toBe(3);
  service.open();
  await runtime.reaches(started[4], "SUCCEEDED");
  expect(service.seen()).toHaveLength(4);
});

test("a waiting execution takes no place, and a full worker takes its answer for later", async () => {
  const runtime = await world.open({ maxExecutions: 1 });
  const service = heldService();
  const asking = await runtime.finish(await runtime.publish(chain({ q: ask("?"), after: set("done") })));
  const [question] = await runtime.asked(asking);
  await runtime.start(await runtime.publish(chain({ call: service.call })));
  await service.reaches(1);

  await runtime.questions.answer(asking, { interactionId: question.id, answer: { value: 1 } });
  expect(await runtime.fates(asking)).toEqual({ start: "SUCCEEDED", q: "SUCCEEDED" });
  service.open();
  expect(await runtime.outputOf(asking)).toBe("done");
});

test("a parent and its child share one place", async () => {
  const runtime = await world.open({ maxExecutions: 1 });
  const child = await runtime.publish(chain({ a: set("child") }));
  expect(await runtime.outputOf(await runtime.run(chain({ sub: node("subworkflow", { workflowId: child.id }) })))).toBe(
    "child",
  );
});

test.each([
  ["tenant", "other"],
  ["workflow", "default"],
])("one %s's backlog doesn't starve another's", async (_, tenant) => {
  const runtime = await world.open({ maxExecutions: 2 });
  const service = heldService();
  const document = chain({ call: service.call });
  const flood = await startInOrder(runtime, await runtime.publish(document), Array(120).fill("flood"));
  await startInOrder(runtime, await runtime.publish(document, tenant), ["late", "late"]);
  service.open();
  await runtime.reaches(flood[119], "SUCCEEDED");
  expect(service.seen().filter((each) => each === "late")).toHaveLength(2);
  expect(service.seen().lastIndexOf("late")).toBeLessThan(40);
});

test("new starts don't overtake a backlog", async () => {
  const runtime = await world.open({ maxExecutions: 1 });
  const service = heldService();
  const workflow = await runtime.publish(chain({ call: service.call }));
  const [first] = await startInOrder(runtime, workflow, ["first", "queued"]);
  await service.reaches(1);
  const ending = runtime.executions.settle({ execution: first, isNew: false }, PATIENCE_MS);
  service.open();
  await ending;
  await runtime.finish(workflow, "new");
  expect(service.seen()).toEqual(["first", "queued", "new"]);
});

test("a workflow's runs go so many at a time, in order, and one that waits keeps its slot", async () => {
  const runtime = await world.open();
  const service = heldService();
  const workflow = await runtime.publish(limited(2, chain({ call: service.call, q: ask("?") })));
  const started = await startInOrder(runtime, workflow, [0, 1, 2, 3]);
  service.open();
  await Promise.all([runtime.asked(started[0]), runtime.asked(started[1])]);
  expect(await statusesOf(runtime, workflow)).toEqual(["WAITING", "WAITING", "QUEUED", "QUEUED"]);
  expect((await runtime.start(workflow, { input: "manual", mode: "MANUAL", waitMs: PATIENCE_MS })).status).toBe(
    "WAITING",
  );

  await runtime.executions.stop(started[1]);
  await runtime.asked(started[2]);
  expect((await runtime.executions.get(started[3])).status).toBe("QUEUED");
  await runtime.workflows.update(workflow, limited(undefined, chain({})), { publish: true });
  await runtime.asked(started[3]);
});

test("a conversation's turn waits for a slot too", async () => {
  const runtime = await world.open();
  const service = heldService();
  const workflow = await runtime.publish(limited(1, chain({ call: service.call })));
  await startInOrder(runtime, workflow, ["a1", "a2"], { conversationId: "a" });
  await service.reaches(1);
  const [other] = await startInOrder(runtime, workflow, ["plain"]);
  expect(await statusesOf(runtime, workflow)).toEqual(["RUNNING", "QUEUED", "QUEUED"]);
  service.open();
  await runtime.reaches(other, "SUCCEEDED");
  await service.reaches(3);
  expect(service.seen().filter((each) => each !== "plain")).toEqual(["a1", "a2"]);
});

test("a limited workflow that calls itself doesn't wait for itself", async () => {
  const runtime = await world.open();
  const { id } = await runtime.publish(chain({}));
  const nodes = { more: when("start > 0"), again: node("subworkflow", { workflowId: id, input: "{{ start - 1 }}" }) };
  const workflow = { tenant: "default", id };
  const document = limited(1, graph(nodes, "start > more.true > again > end", "more.false > end"));
  await runtime.workflows.update(workflow, document, { publish: true });
  expect(await runtime.outputOf(await runtime.finish(workflow, 2))).toBe(0);
});

test.each(FAULTS)("$name loses no queued run, under a limit and on a full worker", async (fault) => {
  await atEveryStatement(
    world,
    fault,
    async (runtime) => {
      const document = chain({ a: set(1), nap: node("wait", { ms: 2 }) });
      const workflows = [await runtime.publish(limited(1, document)), await runtime.publish(document)];
      const acknowledged: Ref[] = [];
      const begin = async (workflow: Ref) => acknowledged.push(await runtime.start(workflow));
      return {
        act: () => Promise.allSettled([...workflows, ...workflows].map(begin)),
        check: (left) => Promise.all(acknowledged.map((execution) => left.reaches(execution, "SUCCEEDED"))),
      };
    },
    { maxExecutions: 1 },
  );
});
