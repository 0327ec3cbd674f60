import { describe, expect, test } from "vitest";
import { useWire } from "./wire.js";

const { provider } = useWire();

describe("embeddings", () => {
  const numbers = (count: number) => Array.from({ length: count }, (_, index) => String(index));
  const reply = (...vectors: number[][]) => ({ json: { data: vectors.map((embedding) => ({ embedding })) } });

  test("come in the order of their texts, in batches of a count and a size", async () => {
    const p = provider("OPENAI", { prices: [{ model: "e", input: 1e6, output: 0 }] });
    const sizes: number[] = [];
    const backwards = ({ input }) => {
      sizes.push(input.length);
      const data = input.map((text: string, index: number) => ({ index, embedding: [Number(text)] })).reverse();
      return { json: { data, usage: { prompt_tokens: input.length } } };
    };
    p.answer(backwards, backwards, backwards);
    const texts = numbers(260).map((text, index) => (index > 257 ? text.padEnd(200_000) : text));
    const { vectors, usage } = await p.embed(texts, { dimensions: 1 });
    expect(vectors).toEqual(texts.map((text) => [Number(text)]));
    expect([sizes, usage.inputTokens, usage.cost, p.sent().dimensions]).toEqual([[256, 3, 1], 260, 260, 1]);
    expect((await p.embed([])).vectors).toEqual([]);
  });

  test("from Google go a hundred at a time, with their purpose", async () => {
    const p = provider("GOOGLE");
    p.answer(({ requests }) => ({ json: { embeddings: requests.map(() => ({ values: [1, 2] })) } }));
    p.answer({ json: { embedding: { values: [3, 4] } } });
    const { vectors } = await p.embed(numbers(101), { model: "models/e", purpose: "query", dimensions: 2 });
    expect([vectors.length, vectors.at(-1)]).toEqual([101, [3, 4]]);
    expect(p.paths).toEqual(["/GOOGLE/models/e:batchEmbedContents", "/GOOGLE/models/e:embedContent"]);
    expect(p.sent()).toMatchObject({ taskType: "RETRIEVAL_QUERY", outputDimensionality: 2 });
  });

  test.for([
    [[reply([1])], {}, "1 vectors for 2 texts"],
    [[reply([1], [1]), reply([1, 2])], {}, "2 dimensions where 1 were expected"],
    [[reply([1], [1])], { dimensions: 8 }, "1 dimensions where 8 were expected"],
    [[reply([], [])], {}, "an empty vector"],
    [[{ status: 429, json: { error: "Slow down." } }], {}, "429 Too Many Requests: Slow down."],
  ] as const)("are refused for %j %j: %s", async ([answers, request, words]) => {
    const p = provider("OPENAI", { embeddingBatchSize: 2 });
    p.answer(...answers);
    await expect(p.embed(numbers(3), request)).rejects.toThrow(words);
  });

  test("are not to be had from Anthropic", async () => {
    const refusal = { code: "model.unsupported", message: expect.stringContaining("no embedding models") };
    await expect(provider("ANTHROPIC").embed(["a"])).rejects.toMatchObject(refusal);
  });
});
