import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import type { Bench } from "../bench.js";
import { paragraphOf, randomOf, startEmbedder, WORDS, wordsOf } from "../corpus.js";
import { applyLoad } from "../load.js";

const PASSAGES_PER_DOCUMENT = 100;
const DIMENSIONS = 768;

const CREATE = "mutation($input: CreateKnowledgeBaseInput!) { createKnowledgeBase(input: $input) { id } }";
const PUT = "mutation($input: PutKnowledgeDocumentInput!) { putKnowledgeDocument(input: $input) { id } }";
const COUNTS = "query($name: String!) { knowledgeBase(name: $name) { counts { unfinished passages } } }";
const SEARCH =
  "query($input: SearchKnowledgeInput!) { searchKnowledge(input: $input) { text score source { metadata } } }";

async function fill(bench: Bench, name: string, passages: number) {
  const began = performance.now();
  for (let first = 0; first < passages; first += PASSAGES_PER_DOCUMENT) {
    const text = Array.from({ length: PASSAGES_PER_DOCUMENT }, (_, n) => paragraphOf(first + n)).join("\n\n");
    const metadata = { team: (first / PASSAGES_PER_DOCUMENT) % 10 };
    await bench.ask(PUT, { input: { base: name, key: String(first), text, metadata } });
  }
  const counts = async () => (await bench.ask(COUNTS, { name })).counts;
  while ((await counts()).unfinished > 0) await sleep(200);
  assert.equal((await counts()).passages, passages);
  return passages / ((performance.now() - began) / 1000);
}

async function measure(bench: Bench, name: string, passages: number) {
  const label = `knowledge, ${name}`;
  bench.report(`${label}: passages`, passages);
  bench.report(`${label}: indexing (passages/s)`, await fill(bench, name, passages));

  // Every query is new.
  const random = randomOf(Date.now());
  const search = (query: string, filter?: object) => bench.ask(SEARCH, { input: { bases: [name], query, filter } });
  const common = () => Array.from({ length: 8 }, () => WORDS[Math.floor(random() * 30)]);
  const kinds = {
    "8 words as they occur": async () => assert.equal((await search(wordsOf(random, 8).join(" "))).length, 5),
    "8 of the 30 commonest words": async () => assert.equal((await search(common().join(" "))).length, 5),
    "8 words and a filter": async () => {
      const found = await search(wordsOf(random, 8).join(" "), { team: 3 });
      assert.deepEqual(
        found.map(({ source }) => source.metadata.team),
        [3, 3, 3, 3, 3],
      );
    },
  };
  for (const [kind, run] of Object.entries(kinds)) {
    await applyLoad(run, 1, bench.seconds / 3);
    const { p50, p99 } = await applyLoad(run, 1, bench.seconds);
    bench.report(`${label}: ${kind}, p50 (ms)`, p50);
    bench.report(`${label}: ${kind}, p99 (ms)`, p99);
  }

  let hits = 0;
  for (let trial = 0; trial < 100; trial++) {
    const wanted = paragraphOf(Math.floor(random() * passages));
    const found = await search([...wanted.split(/\W+/, 6), ...wordsOf(random, 2)].join(" "));
    if (found.some(({ text }) => text.includes(wanted))) hits++;
  }
  bench.report(`${label}: a passage is among 5 for 6 of its words and 2 others (%)`, hits);
}

/** A fused search's time includes a call of an embedding server that answers at once. */
export async function knowledge(bench: Bench) {
  const passages = bench.database === "postgres" ? 100_000 : 10_000;
  const embedder = await startEmbedder(DIMENSIONS);
  try {
    await bench.restartServer({ env: embedder.env });
    await bench.ask(CREATE, { input: { name: "full-text" } });
    await measure(bench, "full-text", passages);
    const refusal = await bench.ask(CREATE, { input: { name: "fused", embedding: { model: "sum" } } }).then(
      () => undefined,
      (error: Error) => (/pgvector/.test(error.message) ? error.message : Promise.reject(error)),
    );
    if (refusal) console.error(`Fused search is not measured. ${refusal}`);
    else await measure(bench, "fused", passages);
  } finally {
    embedder.close();
  }
}
