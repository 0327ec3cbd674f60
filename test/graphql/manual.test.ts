import { execFile, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { KEY, useApi } from "../support/api-server.js";
import { chain, wait } from "../support/graph.js";
import { eventually } from "../support/runtime.js";

const world = useApi();
const PROJECT = fileURLToPath(new URL("../../", import.meta.url));

const page = readFileSync(`${PROJECT}docs/api.md`, "utf8");
const blocks = [...page.matchAll(/^(Variables:\n\n)?```(\w+)\n(.*?)^```$/gms)].map(([, label, language, text]) => ({
  kind: label ? "variables" : language,
  text,
}));

/** Each example of a language, with the blocks between it and the next example. */
function examples(language: string) {
  const isExample = ({ kind }) => ["graphql", "sh", "js"].includes(kind);
  return blocks.flatMap(({ kind, text }, at) => {
    const rest = blocks.slice(at + 1);
    const own = rest.slice(0, rest.some(isExample) ? rest.findIndex(isExample) : undefined);
    return kind === language ? [{ text, next: (kind: string) => own.find((block) => block.kind === kind)?.text }] : [];
  });
}

const environment = (executionId: string) => ({
  PATH: process.env.PATH,
  STEPGRAPH_URL: `${world.api.origin}/graphql`,
  STEPGRAPH_ADMIN_KEY: KEY,
  EXECUTION_ID: executionId,
});

test("every GraphQL example in the manual runs, and gives the answer shown", async () => {
  const variables: Record<string, unknown> = {};
  expect(examples("graphql")).toHaveLength(page.split("```graphql").length - 1);
  for (const { text: query, next } of examples("graphql")) {
    Object.assign(variables, JSON.parse(next("variables") ?? "{}"));
    const results = await world.api.send(query.startsWith("subscription") ? "sse" : "http", { query, variables });
    const shown = next("json");
    if (shown)
      expect(results, query).toEqual([JSON.parse(shown, (_, value) => (value === "…" ? expect.anything() : value))]);
    else expect(new Set(results.flatMap(Object.keys)), query).toEqual(new Set(["data"]));

    const { data } = results[0];
    variables.workflowId ??= data?.createWorkflow?.workflow.id;
    variables.executionId ??= data?.startExecution?.id;
    variables.sessionId ??= data?.startDebugSession?.id;
  }
  expect(variables.sessionId).toBeDefined();
});

test.skipIf(spawnSync("curl", ["--version"]).error)("the manual's curl commands work as they are pasted", async () => {
  const { document } = JSON.parse(examples("graphql")[0].next("variables") ?? "");
  const workflowId = await world.api.create(document);
  const { id } = await world.api.run(workflowId, { name: "Ada" });
  const [list, stream] = examples("sh");
  const paste = async (command: string) =>
    (await promisify(execFile)("sh", ["-c", command], { env: environment(id) })).stdout;
  expect(JSON.parse(await paste(list.text)).data.workflows.nodes).toContainEqual({ id: workflowId, name: "Greet" });
  expect(await paste(stream.text)).toBe(`${stream.next("text")}\n`);
});

test("the manual's subscriber gets each event once, though the server shuts down and another takes its place", async () => {
  const { api } = world;
  const id = await api.launch(await api.create(chain({ nap: wait(3_600_000) })));
  const subscriber = spawn(process.execPath, ["--input-type=module", "-e", examples("js")[0].text], {
    cwd: PROJECT,
    env: environment(id),
    stdio: ["ignore", "pipe", "inherit"],
  });
  onTestFinished(() => void subscriber.kill());
  const exited = once(subscriber, "close");
  const seqs: number[] = [];
  createInterface(subscriber.stdout).on("line", (line) => seqs.push(Number.parseInt(line, 10)));
  await eventually(() => expect(seqs).toHaveLength(4));

  await api.close();
  const successor = await world.serve({ port: Number(new URL(api.origin).port) });
  await successor.ask("mutation($id: ID!) { stopExecution(id: $id) { id } }", { id });
  expect(await exited).toEqual([0, null]);
  expect(seqs).toEqual([1, 2, 3, 4, 5, 6, 7]);
});
