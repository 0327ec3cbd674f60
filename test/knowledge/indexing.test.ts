import postgres from "postgres";
import { describe, expect, it, vi } from "vitest";
import { PROBE, SAMPLES } from "../../src/runtime/knowledge/embedder.js";
import { statementsOn } from "../../src/store/drivers/statements.js";
import { createKnowledgeStore } from "../../src/store/knowledge/knowledge-store.js";
import { Lookups } from "../../src/store/knowledge/lookups.js";
import { newServerLocation, serverUrl } from "../support/database.js";
import { gate } from "../support/database-tap.js";
import { failure, useMockModel, wordVector } from "../support/mock-model.js";
import { eventually, useRuntimes } from "../support/runtime.js";
import { createBase, hasPgvector, paragraphs, SMALL } from "./bases.js";

const world = useRuntimes();
const model = useMockModel();
const withVectors = await hasPgvector();

const EMBEDDED = { ...SMALL, embedding: { model: "one" } };
const NOBODY = { tenants: [], baseIds: [] };

async function open() {
  const runtime = await world.open({ defaultProvider: model.defaultProvider });
  await runtime.recover();
  return runtime;
}

const embedded = () =>
  model.embeddingRequests.flatMap(({ json }) => json.input).filter((text) => ![PROBE, ...SAMPLES].includes(text));
const vectorsOf = (texts: string[]) => texts.map((text) => wordVector(text));

/** Keeps back the answer to each request that has that text. */
function holdAt(part: string) {
  const [reached, released] = [gate(), gate()];
  model.onEmbed(async (texts) => {
    if (texts.some((text) => text.includes(part))) await Promise.all([reached.open(), released.opened]);
    return vectorsOf(texts);
  });
  return { reached: reached.opened, release: released.open };
}

describe("the queue", () => {
  it("serves tenants in turn, and fences out an indexer whose document was taken over", async () => {
    const idle = await world.open();
    const [busy, other] = [await createBase(idle, {}, "a"), await createBase(idle, {}, "b")];
    for (const key of ["1", "2", "3"]) await busy.put(key, "A lamp.");
    await other.put("4", "A lamp.");
    const { jobs } = createKnowledgeStore(world.database);
    const first = await jobs.claim("", NOBODY);
    const second = await jobs.claim(first.tenant, NOBODY);
    const third = await jobs.claim(second.tenant, NOBODY);
    expect([first, second, third].map(({ tenant }) => tenant)).toEqual(["a", "b", "a"]);
    expect(await jobs.claim("", { ...NOBODY, tenants: ["a"] })).toBeUndefined();

    await world.query("update stepgraph.knowledge_documents set due_at = now()");
    expect(await jobs.claim("a", NOBODY)).toMatchObject({ id: second.id });
    const segment = { space: 0, members: [0], sketches: Buffer.alloc(0), pages: [] };
    expect([await jobs.renew(second), await jobs.append(second, [], segment), await jobs.finish(second)]).toEqual([
      false,
      false,
      false,
    ]);
    expect(await world.query("select from stepgraph.knowledge_segments")).toEqual([]);
  });

  it("indexes each passage once, at whichever statement its process dies", async () => {
    const api = await world.open({ role: "api" });
    const base = await createBase(api, SMALL);
    const isReady = async () => (await base.document("lamps")).status === "READY";
    for (let number = 1, wasReached = true; wasReached; number++) {
      await base.put("lamps", paragraphs(66, `lamp${number}`));
      const doomed = await world.open();
      const fault = doomed.tap.breakStatement(number, { isApplied: true, forGood: true });
      doomed.knowledge.start();
      await eventually(async () => expect(fault.isBroken || (await isReady())).toBe(true));
      await doomed.close(0);
      wasReached = !(await isReady());
      const next = await open();
      await base.settled();
      await next.close(0);
      const found = await base.search("lamp", { limit: 100 });
      expect(found.map(({ text }) => text).sort()).toEqual(paragraphs(66, `lamp${number}`).split("\n\n").sort());
    }
  });
});

it.skipIf(!serverUrl)("finds a document that is replaced in the middle of a search", async () => {
  const base = await createBase(await open());
  await base.fill({ a: "An old zebra lamp.", b: "A lamp.", c: "A lamp." });
  const { passages } = Lookups.prototype;
  vi.spyOn(Lookups.prototype, "passages").mockImplementationOnce(async function (...given) {
    await base.fill({ a: "A new zebra lamp." });
    return passages.apply(this, given);
  });
  expect(await base.keys("zebra lamp", { limit: 1 })).toEqual(["a"]);
});

it.skipIf(!serverUrl)("deletes a base that is being reindexed, without a deadlock", async () => {
  const runtime = await open();
  await (await createBase(runtime)).fill({ a: "A lamp." });
  let deleting: Promise<boolean> | undefined;
  await world.database.orm.transaction(async (reindexing) => {
    await reindexing.execute("update stepgraph.knowledge_bases set generation = 1");
    deleting = runtime.knowledge.bases.delete("default", "handbook");
    const blocked = "select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'";
    await eventually(async () => expect(await world.query(blocked)).not.toEqual([]));
    await reindexing.execute("update stepgraph.knowledge_documents set done = 0");
  });
  expect(await deleting).toBe(true);
});

describe("a base that a folder fills", () => {
  it("answers on any instance once its first files are indexed, and at once from then on", async () => {
    const [loader, other] = [await world.open({ role: "api" }), await world.open()];
    const { base, keys } = await createBase(other);
    const endFilling = await loader.knowledge.bases.beginFilling(base);
    const early = keys("lamp");
    await loader.knowledge.documents.load(base, { key: "a", text: "A lamp." });
    await endFilling();
    const beforeIndexing = keys("lamp");
    await other.recover();
    expect([await early, await beforeIndexing]).toEqual([["a"], ["a"]]);

    const endAgain = await loader.knowledge.bases.beginFilling(base);
    expect(await keys("lamp")).toEqual(["a"]);
    await endAgain();
  });
});

describe.skipIf(withVectors)("without pgvector", () => {
  it("refuses an embedding model with the reason", async () => {
    await expect(createBase(await open(), EMBEDDED)).rejects.toThrow(/does not have the pgvector extension/);
    expect(model.embeddingRequests).toEqual([]);
  });
});

it.skipIf(!serverUrl || !withVectors)("tells a user who may not create or use pgvector what to ask for", async () => {
  const { url } = await newServerLocation();
  const [admin, user] = [postgres(url), postgres(url, { connection: { role: "pg_monitor" } })];
  const { pgvector } = createKnowledgeStore({ kind: "postgres", ...statementsOn(user, {}), close: user.end });
  try {
    expect(await pgvector.check()).toEqual({ problem: expect.stringContaining("CREATE EXTENSION vector") });
    await admin.unsafe("create schema hidden; create extension vector schema hidden");
    expect(await pgvector.check()).toEqual({ problem: expect.stringContaining("Grant it USAGE") });
    await admin`grant usage on schema hidden to public`;
    expect(await pgvector.check()).toEqual({ schema: "hidden" });
  } finally {
    await Promise.all([admin.end(), user.end()]);
  }
});

describe.skipIf(!withVectors)("with an embedding model", () => {
  it("finds by meaning and by words, with pgvector in a schema of its own", async () => {
    await world.query('create schema "My Extensions"');
    await world.query('create extension if not exists vector schema "My Extensions"');
    model.onEmbed((texts) => vectorsOf(texts.map((text) => text.replace("automobile", "car").replace(/SKU-\d+/, ""))));
    const runtime = await open();
    const base = await createBase(runtime, EMBEDDED);
    await base.fill({ lamps: paragraphs(400, "lamp"), car: "A car.", code: "It has SKU-77 and nothing more to it." });
    expect((await base.keys("automobile"))[0]).toBe("car");
    expect((await base.keys("SKU-77"))[0]).toBe("code");
    const { usage } = await runtime.knowledge
      .of("default")
      .search({ bases: ["handbook"], query: "car", limit: 1 }, new AbortController().signal);
    expect(usage).toMatchObject([{ model: "one", inputTokens: 2 }]);
  });

  it("finds what lies behind many removed passages that are still in the index", async () => {
    model.onEmbed((texts) => vectorsOf(texts.map((text) => (/automobile|shelf/.test(text) ? "car" : text))));
    const runtime = await open();
    const base = await createBase(runtime, EMBEDDED);
    await base.fill({ near: paragraphs(300, "lamp"), far: "A red car." });
    await runtime.knowledge.close();
    await runtime.knowledge.documents.delete(base.base, "near");
    await createKnowledgeStore(world.database).segments.sweep();
    expect(await base.keys("automobile")).toEqual(["far"]);
  });

  it("embeds unchanged content once, and gives it its new metadata at once", async () => {
    const base = await createBase(await open(), EMBEDDED);
    await base.fill({ a: "A lamp." });
    expect(await base.put("a", "A lamp.", { team: "hr" })).toMatchObject({ status: "READY" });
    expect(embedded()).toEqual(["A lamp."]);
    expect(await base.keys("lamp", { filter: { team: "hr" } })).toEqual(["a"]);
  });

  it("serves the old passages and metadata until the new ones are whole", async () => {
    const base = await createBase(await open(), EMBEDDED);
    await base.fill({ a: "An old lamp." });
    const held = holdAt("number 99 ");
    await base.put("a", paragraphs(100, "lamp"), { isPublic: true });
    await held.reached;
    expect(await base.document("a")).toMatchObject({ status: "INDEXING", passagesDone: 64, passagesTotal: 100 });
    expect(await base.search("lamp shelf")).toMatchObject([{ text: "An old lamp." }]);
    expect(await base.search("lamp", { filter: { isPublic: true } })).toEqual([]);
    held.release();
    await base.settled();
    const found = await base.search("an old lamp", { limit: 100 });
    expect(found.filter(({ text, source }) => text.includes("shelf") && source.metadata.isPublic)).toHaveLength(100);
  });

  it("never cites a document that is deleted while it is being indexed, and keeps nothing of it", async () => {
    const runtime = await open();
    const base = await createBase(runtime, EMBEDDED);
    await base.fill({ a: "An old lamp." });
    const held = holdAt("number 99 ");
    await base.put("a", paragraphs(100, "lamp"));
    await held.reached;
    await runtime.knowledge.documents.delete(base.base, "a");
    expect(await base.search("lamp")).toEqual([]);
    held.release();
    await eventually(async () => {
      const left = ["passages", "vectors", "segments"].map((table) => `select from stepgraph.knowledge_${table}`);
      expect(await world.query(left.join(" union all "))).toEqual([]);
    });
    expect(await base.search("lamp")).toEqual([]);
  });

  it("waits for Retry-After, shows a lasting fault, and goes on where it stopped", async () => {
    const runtime = await open();
    const base = await createBase(runtime, EMBEDDED);
    const times: number[] = [];
    const faults = [failure(429, "Slow down.", { "retry-after": "2" }), undefined, failure(400, "No such input.")];
    model.onEmbed((texts) => faults[times.push(performance.now()) - 1] ?? vectorsOf(texts));
    await base.put("a", paragraphs(100, "lamp"));
    await base.settled();
    expect(times[1] - times[0]).toBeGreaterThan(1990);
    expect(await base.document("a")).toMatchObject({
      status: "FAILED",
      passagesDone: 64,
      error: { message: expect.stringContaining("No such input.") },
    });
    model.embeddingRequests.length = 0;
    expect(await runtime.knowledge.documents.retry(base.base)).toBe(1);
    await base.settled();
    expect(await base.document("a")).toMatchObject({ status: "READY", error: null });
    expect(embedded()).toHaveLength(36);
  });

  it("never compares the vectors of two models", async () => {
    const runtime = await open();
    const base = await createBase(runtime, EMBEDDED);
    await base.fill({ lamp: "A lamp.", car: "A car." });
    const released = gate();
    model.onEmbed(async (texts) => {
      if (texts.includes("A lamp.") || texts.includes("A car.")) await released.opened;
      return texts.map((text) => wordVector(text.replace("automobile", "car"), 48));
    });
    await runtime.knowledge.bases.update("default", "handbook", { embedding: { model: "two" } });
    expect([await base.keys("automobile"), await base.keys("lamp")]).toEqual([[], ["lamp"]]);
    released.open();
    await base.settled();
    expect((await base.keys("automobile"))[0]).toBe("car");

    // The same name and length, from another server.
    model.onEmbed((texts) => texts.map((text) => wordVector(text.replace("torch", "lamp"), 48).reverse()));
    await expect(base.search("torch")).rejects.toThrow(/no longer the one.*reindexKnowledgeBase/);
    await base.fill({ late: "A chair." });
    expect(await base.document("late")).toMatchObject({ status: "FAILED", error: { code: "knowledge.model_changed" } });
    await runtime.knowledge.bases.reindex("default", "handbook");
    await base.settled();
    expect([(await base.keys("torch"))[0], (await base.keys("chair"))[0]]).toEqual(["lamp", "late"]);
  });
});
