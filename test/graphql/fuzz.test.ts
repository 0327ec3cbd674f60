import fc from "fast-check";
import { expect, test } from "vitest";
import { anyText } from "../support/any-json.js";
import { useApi } from "../support/api-server.js";
import { expectPrototypesKept, seeded } from "../support/fuzz.js";
import { ask, chain, set } from "../support/graph.js";

const world = useApi();

const piece = fc.oneof(
  anyText,
  fc.constantFrom(..."0 9 - . : / -1 1e9 999999999 2147483648 99999999999999 NaN".split(" ")),
);

/** The text with a stretch replaced. Most changes are near its end, where the numbers are. */
function damaged(text: string) {
  const from = fc.oneof(
    fc.nat(text.length),
    fc.nat(3).map((back) => Math.max(0, text.length - back)),
  );
  return fc
    .tuple(from, fc.constantFrom(0, 1, 1, 14, 100), piece)
    .map(([at, cut, insert]) => text.slice(0, at) + insert + text.slice(at + cut));
}

async function codesOf(query: string, variables: object): Promise<string[]> {
  const [{ errors = [] }] = await world.api.send("http", { query, variables });
  return errors.map(({ extensions }) => extensions.code);
}

async function askingRun() {
  const workflowId = await world.api.create(chain({ copy: set({}), question: ask("?") }));
  return { workflowId, ...(await world.api.run(workflowId, 1, "id interactions { id }")) };
}

test("a damaged cursor gives a page or BAD_USER_INPUT", async () => {
  const { api } = world;
  const a = await askingRun();
  const b = await api.run(a.workflowId, 2);
  await api.mutate("createKnowledgeBase", { name: "notes" }, "name");
  await api.mutate("putKnowledgeDocument", { base: "notes", key: "first", text: "Hello." }, "key");
  const lists = [
    "workflows PAGE",
    "executions PAGE",
    "interactions PAGE",
    "knowledgeBases PAGE",
    'knowledgeBase(name: "notes") { documents PAGE }',
    `workflow(id: "${a.workflowId}") { versions PAGE }`,
    `execution(id: "${a.id}") { nodeRuns PAGE }`,
    `compareExecutions(a: "${a.id}", b: "${b.id}") { nodeRuns PAGE }`,
  ];

  await expectPrototypesKept(async () => {
    for (const list of lists) {
      const query = `query($after: String) { ${list.replace("PAGE", "(first: 1, after: $after) { pageInfo { endCursor } }")} }`;
      const [, cursor] = /"endCursor":"(.+?)"/.exec(JSON.stringify(await api.ask(query))) ?? expect.fail(list);
      const inside = damaged(Buffer.from(cursor, "base64url").toString());
      const cursors = fc.oneof(damaged(cursor), {
        weight: 4,
        arbitrary: inside.map((text) => Buffer.from(text).toString("base64url")),
      });
      for (const after of fc.sample(cursors, seeded(1, 30))) {
        expect([[], ["BAD_USER_INPUT"]], `${list} after ${after}`).toContainEqual(await codesOf(query, { after }));
      }
    }
  });
  expect(api.logged).toEqual([]);
});

test("a damaged interaction id answers no question", async () => {
  const { id, interactions } = await askingRun();
  const query = "mutation($input: ResumeExecutionInput!) { resumeExecution(input: $input) { id } }";
  const others = damaged(interactions[0].id).filter((text) => text !== interactions[0].id);
  await expectPrototypesKept(async () => {
    for (const interactionId of fc.sample(others, seeded(2, 100))) {
      const codes = await codesOf(query, { input: { executionId: id, interactionId, answer: { value: 1 } } });
      expect([["NOT_FOUND"], ["CONFLICT"]], interactionId).toContainEqual(codes);
    }
  });
  expect(await world.api.ask(`{ execution(id: "${id}") { interactions { id } } }`)).toEqual({ interactions });
  expect(world.api.logged).toEqual([]);
});
