import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { borrowDatabase } from "../../../src/cli/borrow-database.js";
import { createStepgraph } from "../../../src/index.js";
import { checkSettings } from "../../../src/library/settings.js";
import type { DefaultProvider } from "../../../src/runtime/models/model-service.js";
import { ModelProviderStore } from "../../../src/store/model-providers.js";
import { type ApiServer, useApi } from "../../support/api-server.js";
import { newFolder } from "../../support/database.js";
import { chain, node } from "../../support/graph.js";
import { failure, MODEL_KEY, useMockModel } from "../../support/mock-model.js";
import { newHome, SECRET_KEY, stepgraph } from "../../support/server-process.js";

const model = useMockModel();
const prices = [{ model: "m", input: 1e6, output: 2e6 }];

describe("a server's providers", () => {
  const world = useApi();
  const FIELDS = "name kind baseUrl apiKeySecret headers { name value secret } prices { model input cachedInput }";
  const set = (api: ApiServer, input: object) => api.mutate("setModelProvider", input, FIELDS);
  const remove = (api: ApiServer, name: string) => api.ask(`mutation { deleteModelProvider(name: "${name}") }`);
  const chat = ({ runtime }: ApiServer, provider?: string, tenant = "default") =>
    runtime.models
      .of(tenant)
      .chat({ provider, model: "m", messages: [{ role: "user", content: "Hi" }] }, new AbortController().signal);

  test("are stored with the names of their secrets, and a change holds at once on another instance", async () => {
    const [{ api }, other] = [world, await world.serve()];
    const { baseUrl } = model.defaultProvider;
    model.onChat(() => "ok");
    await api.runtime.secrets.set("default", "KEY", "first-key");
    const headers = [{ name: "X-Team", value: "a", secret: null }];
    const input = { name: "own", kind: "OPENAI", baseUrl: `${baseUrl}/chat/completions/`, apiKeySecret: "KEY" };
    const shown = await set(api, { ...input, headers, prices });
    expect(shown).toEqual({
      ...input,
      baseUrl,
      headers: [{ name: "x-team", value: "a", secret: null }],
      prices: [{ model: "m", input: 1e6, cachedInput: null }],
    });
    expect(await other.ask(`{ modelProviders { ${FIELDS} } }`)).toEqual([shown]);
    expect((await chat(other, "own")).usage).toMatchObject({ provider: "own", cost: 20 });

    await api.runtime.secrets.set("default", "KEY", "second-key");
    await set(api, input);
    expect((await chat(other, "own")).usage.cost).toBeNull();
    expect(model.requests.map(({ headers }) => [headers.authorization, headers["x-team"]])).toEqual([
      ["Bearer first-key", "a"],
      ["Bearer second-key", undefined],
    ]);

    await expect(chat(other, "own", "stranger")).rejects.toThrow('There is no model provider "own"');
    await api.runtime.secrets.delete("default", "KEY");
    await expect(chat(other, "own")).rejects.toThrow(`needs the secret "KEY", which doesn't exist`);
    expect([await remove(api, "own"), await remove(api, "own"), await remove(api, "\\u0000")]).toEqual([
      true,
      false,
      false,
    ]);
    for (const name of ["own", "\0"])
      await expect(chat(other, name)).rejects.toMatchObject({ code: "model.not_configured" });
  });

  test("without any, the failure says what to set", async () => {
    await expect(chat(world.api)).rejects.toThrow(/OPENAI_BASE_URL and OPENAI_API_KEY/);
    await expect(set(world.api, { name: "default", kind: "ENVIRONMENT" })).rejects.toMatchObject({
      code: "BAD_USER_INPUT",
    });
  });

  test("the environment's is the first tenant's alone, takes prices, and lends its key to no other URL", async () => {
    const api = await world.serve({ defaultProvider: model.defaultProvider });
    const { baseUrl } = model.defaultProvider;
    model.onChat(() => "ok");
    expect(await api.ask("{ modelProviders { name kind baseUrl updatedAt } }")).toEqual([
      { name: "default", kind: "ENVIRONMENT", baseUrl, updatedAt: null },
    ]);
    await expect(chat(api, undefined, "stranger")).rejects.toThrow(/^[^_]*setModelProvider[^_]*$/);
    await expect(api.runtime.models.setProvider("stranger", { name: "a", kind: "ENVIRONMENT" })).rejects.toThrow(
      "no provider",
    );
    expect(await api.runtime.models.listProviders("stranger")).toEqual([]);

    await set(api, { name: "default", kind: "ENVIRONMENT", prices });
    expect((await chat(api)).usage.cost).toBe(20);
    await expect(set(api, { name: "default", kind: "ENVIRONMENT", baseUrl })).rejects.toThrow("takes no URL");
    await set(api, { name: "default", kind: "OPENAI", baseUrl });
    await chat(api);
    expect(model.requests.map(({ headers }) => headers.authorization)).toEqual([`Bearer ${MODEL_KEY}`, undefined]);
    await remove(api, "default");

    model.reply(failure(401, `Incorrect API key: ${MODEL_KEY}`));
    await expect(chat(api)).rejects.toThrow(/Incorrect API key: \*\*\*$/);
  });

  test("a key alone stands for OpenAI's own server", async () => {
    const { runtime } = await world.serve({ defaultProvider: { apiKey: "k" } });
    expect(await runtime.models.listProviders("default")).toMatchObject([{ baseUrl: "https://api.openai.com/v1" }]);
  });

  test("are looked up together, and again after an outage of the database", async () => {
    const api = await world.serve({ defaultProvider: model.defaultProvider });
    model.onChat(() => "ok");
    await Promise.all(Array.from({ length: 10 }, () => chat(api)));
    expect(world.statements.filter((text) => text.includes("model_providers"))).toHaveLength(1);
    const fault = api.tap.breakStatement(1);
    expect([(await chat(api)).message.content, fault.isBroken]).toEqual(["ok", true]);
  });

  test("a wrong one is refused, without showing what may be a key", async () => {
    const wrong = [
      [{ name: "a b" }, "name has"],
      [{ baseUrl: "localhost:11434" }, "baseUrl must"],
      [{ baseUrl: "https://user:sk-live@example.com" }, "baseUrl must"],
      [{ apiKeySecret: "sk-live" }, "apiKeySecret must be the name of a stored secret"],
      [{ headers: [{ name: "x-a", secret: "sk-live" }] }, "header's secret must"],
      [{ headers: [{ name: "Authorization", value: "sk-live" }] }, "must come from a secret"],
      [{ headers: [{ name: "x-a", value: "a\r\nb: c" }] }, "on one line"],
      [{ headers: [{ name: "x-a" }] }, "either a value or a secret"],
      [{ headers: [{ name: "Host", value: "a" }] }, "can't be set"],
      [{ prices: [...prices, ...prices] }, "more than one price"],
      [{ prices: [{ model: "m", input: -1, output: 0 }] }, "from 0 up"],
      [{ kind: "GOOGLE", embeddingBatchSize: 101 }, "from 1 to 100"],
    ] as const;
    for (const [change, words] of wrong) {
      const { code, message } = await set(world.api, { name: "a", kind: "OPENAI", ...change }).catch((error) => error);
      expect([code, message, message.includes("sk-live")]).toEqual([
        "BAD_USER_INPUT",
        expect.stringContaining(words),
        false,
      ]);
    }
    expect(await world.api.ask("{ modelProviders { name } }")).toEqual([]);
  });
});

test("the default provider's settings are tidied, or refused by name", () => {
  const read = (defaultProvider: DefaultProvider) => checkSettings({ defaultProvider }, (name) => name).defaultProvider;
  expect(read({ baseUrl: "", apiKey: " " })).toBeUndefined();
  expect(read({ baseUrl: " http://ollama:11434/v1/ ", apiKey: "k\r" })).toEqual({
    baseUrl: "http://ollama:11434/v1",
    apiKey: "k",
  });
  expect(() => read({ baseUrl: "ollama:11434" })).toThrow(/^defaultProvider.baseUrl must be a URL/);
  expect(() => read({ apiKey: "sk-…" })).toThrow(/^defaultProvider.apiKey must be one line/);
});

describe("stepgraph run", () => {
  async function run(nodes: Parameters<typeof chain>[0], env: Record<string, string>, ...flags: string[]) {
    const cwd = await newFolder();
    await writeFile(join(cwd, "flow.json"), JSON.stringify(chain(nodes)));
    return stepgraph(["run", "flow.json", ...flags], { cwd, env });
  }
  const llm = (config: object = {}) => node("llm", { model: "m", prompt: "Hi", ...config });

  test("calls a private server that the environment names, which stays closed to images", async () => {
    model.reply("Hello");
    const { baseUrl } = model.defaultProvider;
    const nodes = { first: llm(), second: llm({ images: `${baseUrl}/a.png` }) };
    const { code, stderr } = await run(nodes, { OPENAI_BASE_URL: baseUrl });
    expect([code, stderr]).toEqual([1, expect.stringMatching(/first +succeeded.*second +failed.*http\.blocked/s)]);
    expect(model.requests.map(({ headers }) => headers.authorization)).toEqual([undefined]);
  });

  test("calls a provider that the library has stored", async () => {
    const { data, env } = await newHome();
    const library = await createStepgraph({ data, databaseUrl: env.DATABASE_URL, secretKey: SECRET_KEY });
    const { baseUrl } = model.defaultProvider;
    await library.secrets.set("KEY", "stored-key");
    await library.models.setProvider({ name: "own", kind: "OPENAI", baseUrl, apiKeySecret: "KEY" });
    await expect(library.models.setProvider({ name: "a", kind: "OPENAI", apiKey: "k" } as never)).rejects.toThrow(
      "apiKey",
    );
    expect(await library.models.listProviders()).toMatchObject([{ name: "own", updatedAt: expect.any(Date) }]);
    expect(await library.models.deleteProvider("a")).toBe(false);
    await library.close();

    // Secrets, providers and knowledge may be read at the same time.
    const location = env.DATABASE_URL ? { url: env.DATABASE_URL } : { folder: data };
    const list = () => borrowDatabase(location, (database) => new ModelProviderStore(database).list("default"));
    expect(await Promise.all([list(), borrowDatabase(location, list)])).toMatchObject([
      [{ name: "own" }],
      [{ name: "own" }],
    ]);

    model.reply("Hello");
    const given = { ...env, STEPGRAPH_SECRET_KEY: SECRET_KEY, STEPGRAPH_ALLOW_HOSTS: "127.0.0.1" };
    const { stdout } = await run({ llm: llm({ provider: "own" }) }, given, "--data", data);
    expect([JSON.parse(stdout).text, model.requests[0].headers.authorization]).toEqual(["Hello", "Bearer stored-key"]);
  });
});
