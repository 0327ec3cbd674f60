import postgres from "postgres";
import { expect } from "vitest";
import type { BaseInput } from "../../src/runtime/knowledge/bases.js";
import type { SearchInput } from "../../src/runtime/knowledge/knowledge-service.js";
import type { Runtime } from "../../src/runtime/runtime.js";
import type { JsonObject } from "../../src/values/json.js";
import { serverUrl } from "../support/database.js";
import { eventually } from "../support/runtime.js";

/** A new base, and shortcuts to it. */
export async function createBase(
  { knowledge }: Pick<Runtime, "knowledge">,
  input: Partial<BaseInput> = {},
  tenant = "default",
) {
  const base = await knowledge.bases.create(tenant, { name: "handbook", ...input });
  const put = (key: string, text: string, metadata?: JsonObject) =>
    knowledge.documents.put(base, { key, text, metadata });
  const settled = () => eventually(async () => expect((await knowledge.bases.countsOf(base)).unfinished).toBe(0));
  const search = (query: string, options: Partial<SearchInput> = {}) =>
    knowledge.search(tenant, { bases: [base.name], query, ...options });
  return {
    base,
    put,
    settled,
    search,
    document: (key: string) => knowledge.documents.find(base, key),
    /** Puts them, and waits until they are indexed. */
    async fill(texts: Record<string, string>) {
      for (const [key, text] of Object.entries(texts)) await put(key, text);
      await settled();
    },
    /** The documents of the passages found, the best first. */
    keys: async (query: string, options?: Partial<SearchInput>) =>
      (await search(query, options)).map(({ source }) => source.key),
  };
}

/** Under `SMALL`, each paragraph is a passage. */
export function paragraphs(count: number, word: string): string {
  return Array.from(
    { length: count },
    (_, n) => `The ${word} number ${n} is kept on a shelf in the back of the old store.`,
  ).join("\n\n");
}

export const SMALL = { passageSize: 100, passageOverlap: 0 };

/** Whether the tests' database has pgvector, as the embedded one does. */
export async function hasPgvector(): Promise<boolean> {
  if (!serverUrl) return true;
  const server = postgres(serverUrl);
  return (
    (await server`select from pg_available_extensions where name = 'vector'`.finally(() => server.end())).length > 0
  );
}
