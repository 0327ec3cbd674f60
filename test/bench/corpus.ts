import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

const VOCABULARY = 200_000;
const SYLLABLES = [..."bdfgklmnprtvz"].flatMap((consonant) => [..."aiou"].map((vowel) => consonant + vowel));

/** Numbers from 0 to 1, the same for the same seed. */
export function randomOf(seed: number) {
  let state = seed;
  return () => {
    state = (state + 0x9e3779b9) | 0;
    let mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    mixed = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return ((mixed ^ (mixed >>> 15)) >>> 0) / 2 ** 32;
  };
}

/** Made-up words, the commonest first and shortest. None is a stop word, so all are indexed. */
export const WORDS = Array.from({ length: VOCABULARY }, (_, rank) => {
  let word = "";
  for (let rest = rank + SYLLABLES.length; rest > 0; rest = Math.floor(rest / SYLLABLES.length)) {
    word += SYLLABLES[rest % SYLLABLES.length];
  }
  return word;
});

/** By Zipf's law: a word's share falls in step with its rank. */
export function wordsOf(random: () => number, count: number): string[] {
  return Array.from({ length: count }, () => WORDS[Math.floor(VOCABULARY ** random()) - 1]);
}

/** Of 750 to 900 characters, so it is one passage at the default size. */
export function paragraphOf(seed: number): string {
  const random = randomOf(Math.imul(seed, 0x2c1b3c6d));
  let text = "";
  while (text.length < 750) text += `${wordsOf(random, 12).join(" ")}. `;
  return text.trim();
}

/** An OpenAI-compatible server whose vector for a text is the sum of random ones for its first words. */
export async function startEmbedder(dimensions: number) {
  const random = randomOf(1);
  const noise = Int16Array.from({ length: 65_536 + dimensions }, () => Math.round(random() * 200 - 100));
  function vectorOf(text: string): string {
    const vector = new Int16Array(dimensions);
    for (const word of new Set(text.split(/\W+/, 12))) {
      const offset = [...word].reduce((hash, letter) => (hash * 131 + letter.charCodeAt(0)) % 65_521, 0);
      for (let index = 0; index < dimensions; index++) vector[index] += noise[offset + index];
    }
    return `[${vector.join("e-4,")}e-4]`;
  }
  const server = createServer(async (request, response) => {
    const { input } = (await json(request)) as { input: string[] };
    const data = input.map((text, index) => `{"index":${index},"embedding":${vectorOf(text)}}`);
    response.writeHead(200, { "content-type": "application/json" }).end(`{"data":[${data}]}`);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const env = {
    OPENAI_BASE_URL: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    OPENAI_API_KEY: "none",
  };
  return { env, close: () => server.close().closeAllConnections() };
}
