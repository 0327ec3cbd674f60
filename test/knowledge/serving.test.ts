import { mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import postgres from "postgres";
import { expect, it } from "vitest";
import { createStepgraph } from "../../src/index.js";
import { PROBE } from "../../src/runtime/knowledge/embedder.js";
import { moveDatabase } from "../../src/store/move.js";
import { newEmbeddedLocation, newFolder, newServerLocation, serverUrl } from "../support/database.js";
import { MODEL_KEY, useMockModel, wordVector } from "../support/mock-model.js";
import { collect } from "../support/runtime.js";
import { SECRET_KEY, ServerProcess, stepgraph, until } from "../support/server-process.js";
import { hasPgvector, paragraphs, SMALL } from "./bases.js";

const model = useMockModel();
const withVectors = await hasPgvector();

const CREATE = "mutation($input: CreateKnowledgeBaseInput!) { createKnowledgeBase(input: $input) { name } }";
const PUT = "mutation($input: PutKnowledgeDocumentInput!) { putKnowledgeDocument(input: $input) { status } }";
const SEARCH = "query($input: SearchKnowledgeInput!) { searchKnowledge(input: $input) { text } }";
const LIST = '{ knowledgeBase(name: "handbook") { documents { nodes { key status text } } } }';

const FLOW = {
  name: "Ask",
  nodes: [
    { id: "start", type: "start" },
    { id: "find", type: "knowledge", config: { base: "{{ $input.base }}", query: "zebra" } },
    { id: "end", type: "end" },
  ],
  edges: [
    { source: "start", target: "find" },
    { source: "find", target: "end" },
  ],
};

async function holds(server: ServerProcess, texts: Record<string, string>) {
  const nodes = Object.entries(texts).map(([key, text]) => ({ key, status: "READY", text }));
  await expect.poll(() => server.ask(LIST), { timeout: 20_000, interval: 20 }).toEqual({ documents: { nodes } });
}

it("loads a folder as a base, keeps it in line with its files, and searches both kinds in a command", async () => {
  const folder = await newFolder();
  const handbook = join(folder, "knowledge", "handbook");
  await mkdir(join(handbook, "more"), { recursive: true });
  await writeFile(join(folder, "flow.json"), JSON.stringify(FLOW));
  const files = { "a.md": "A lamp.", "c.md": "A cup.", "more/b.txt": "A zebra's bed." };
  for (const [name, text] of Object.entries({ ...files, ".hidden.md": "No.", "logo.png": "No." }))
    await writeFile(join(handbook, name), text);
  let server = await ServerProcess.start({ args: ["--load", folder] });
  const first = await server.ended(await server.launch("flow.json", { base: "handbook" }));
  expect(first).toMatchObject({ status: "SUCCEEDED", output: { text: "[1] more/b.txt\nA zebra's bed." } });
  await holds(server, files);
  await server.prints(/logo\.png was not loaded/);

  await server.ask(PUT, { input: { base: "handbook", key: "c.md", text: "Mine." } });
  await server.ask(PUT, { input: { base: "handbook", key: "d", text: "Mine too." } });
  await server.ask(CREATE, { input: { name: "stored" } });
  await server.ask(PUT, { input: { base: "stored", name: "Zoo", text: "A stored zebra." } });
  await until(async () => (await server.ask(SEARCH, { input: { bases: ["stored"], query: "zebra" } })).length);
  for (const [query, input, code] of [
    [CREATE, { name: "stored" }, "CONFLICT"],
    [CREATE, { name: "a\0" }, "BAD_USER_INPUT"],
    [CREATE, { name: "a", passageSize: 100, passageOverlap: 51 }, "BAD_USER_INPUT"],
    [PUT, { base: "\0", key: "a", text: "" }, "NOT_FOUND"],
    [PUT, { base: "stored", key: "\ud800", text: "" }, "BAD_USER_INPUT"],
    [PUT, { base: "stored", key: "a" }, "BAD_USER_INPUT"],
    [PUT, { base: "stored", file: { $file: "0", name: "a.md", type: "", size: 1 } }, "NOT_FOUND"],
    [PUT, { base: "stored", key: "a", text: "", metadata: { a: "x".repeat(20_000) } }, "LIMIT_EXCEEDED"],
    [SEARCH, { bases: ["stored"], query: "x".repeat(10_001) }, "LIMIT_EXCEEDED"],
    [SEARCH, { bases: ["stored"], query: "a", filter: { a: null } }, "BAD_USER_INPUT"],
  ] as const) {
    await expect(server.ask(query, { input })).rejects.toMatchObject({ code });
  }

  await writeFile(join(handbook, "a.md"), "A zebra.");
  await rm(join(handbook, "more"), { recursive: true });
  await server.kill("SIGTERM");
  server = await server.restart();
  await holds(server, { "a.md": "A zebra.", "c.md": "Mine.", d: "Mine too." });
  await server.kill("SIGTERM");

  const { data, env } = server.home;
  const input = JSON.stringify({ base: ["handbook", "stored"] });
  const { stdout, stderr } = await stepgraph(["run", join(folder, "flow.json"), "--data", data, "--input", input], {
    env,
  });
  expect(stdout, stderr).toContain("] a.md\\nA zebra.");
  expect(stdout).toContain("] Zoo\\nA stored zebra.");
});

it.skipIf(!withVectors)("goes on after SIGKILL without embedding a finished batch again", async () => {
  let server = await ServerProcess.start({ env: model.env });
  await server.ask(CREATE, { input: { name: "handbook", ...SMALL, embedding: { model: "one" } } });
  model.embeddingRequests.length = 0;
  model.onEmbed(async (texts) => {
    if (model.embeddingRequests.length === 3) await server.kill();
    return texts.map((text) => wordVector(text));
  });
  const text = paragraphs(200, "lamp");
  await server.ask(PUT, { input: { base: "handbook", key: "a", text } });
  await server.exited;
  server = await server.restart();
  if (server.home.env.DATABASE_URL) {
    // Among several instances, the dead one's lease must run out first.
    const sql = postgres(server.home.env.DATABASE_URL);
    await sql`update stepgraph.knowledge_documents set due_at = due_at - interval '15 seconds'`.finally(() =>
      sql.end(),
    );
  }
  await holds(server, { a: text });
  const sent = model.embeddingRequests.flatMap(({ json }) => json.input).filter((each) => each !== PROBE);
  const all = text.split("\n\n");
  expect(sent).toEqual([...all.slice(0, 192), ...all.slice(128)]);
});

it.skipIf(!serverUrl)(
  "moves a base with its vectors and its provider, to a server with or without pgvector",
  async () => {
    const [{ folder }, { url }] = await Promise.all([newEmbeddedLocation(), newServerLocation()]);
    const options = { secretKey: SECRET_KEY, allowHosts: ["127.0.0.1"] };
    model.onEmbed((texts) => texts.map((text) => wordVector(text.replace("automobile", "car"))));
    const before = await createStepgraph({ ...options, data: folder });
    await before.secrets.set("KEY", MODEL_KEY);
    const { baseUrl } = model.defaultProvider;
    await before.models.setProvider({ name: "mine", kind: "OPENAI", baseUrl, apiKeySecret: "KEY" });
    const providers = await before.models.listProviders();
    await before.knowledge.createBase({ name: "handbook", embedding: { provider: "mine", model: "one" } });
    await before.knowledge.putDocument("handbook", { key: "a", text: "A car.", metadata: { team: "hr" } });
    await until(async () => (await before.knowledge.getDocument("handbook", "a"))?.status === "READY");
    await before.close();

    await moveDatabase({ folder, url });
    const after = await createStepgraph({ ...options, data: folder, databaseUrl: url });
    try {
      const search = (query: string) => after.knowledge.search({ bases: ["handbook"], query, filter: { team: "hr" } });
      expect(await search("cars")).toMatchObject([{ text: "A car." }]);
      expect(await search("automobile")).toHaveLength(withVectors ? 1 : 0);
      const warning = withVectors ? null : expect.stringContaining("pgvector");
      expect(await collect(after.knowledge.listBases())).toMatchObject([{ warning, counts: { passages: 1 } }]);

      expect(await after.models.listProviders()).toEqual(providers);
      await after.knowledge.putDocument("handbook", { key: "b", text: "A bus." });
      await until(async () => (await after.knowledge.getDocument("handbook", "b"))?.status === "READY");
      expect(model.embeddingRequests.at(-1)).toMatchObject({
        json: { input: ["A bus.", PROBE] },
        headers: { authorization: `Bearer ${MODEL_KEY}` },
      });
    } finally {
      await after.close();
    }
  },
);
