import { expect, test } from "vitest";
import type { JsonObject } from "../../src/values/json.js";
import { chain, node } from "../support/graph.js";
import { useMockModel } from "../support/mock-model.js";
import { type TestRuntime, useRuntimes } from "../support/runtime.js";

const world = useRuntimes();
const model = useMockModel();

async function codeOf(runtime: TestRuntime, tenant: string, call: JsonObject) {
  const execution = await runtime.finish(await runtime.publish(chain({ call }), tenant));
  return (await runtime.history.error(execution))?.code ?? execution.status;
}

test("only default and the tenants with the grant reach the operator's private hosts, by any node", async () => {
  const runtime = await world.open({ grantHosts: ["friend"] });
  const url = world.mock.url("/private");
  for (const tenant of ["default", "friend"])
    expect(await codeOf(runtime, tenant, node("http", { url }))).toBe("SUCCEEDED");

  await runtime.models.setProvider("stranger", { name: "default", kind: "OPENAI", baseUrl: url });
  const calls = [
    node("http", { url }),
    node("tool", { server: { url }, name: "any", arguments: {} }),
    node("llm", { model: "m", prompt: "?" }),
    node("llm", { model: "m", prompt: "?", images: [url] }),
  ];
  for (const call of calls) expect(await codeOf(runtime, "stranger", call)).toBe("http.blocked");
  expect(world.mock.calls("/private")).toHaveLength(2);
});

test.each([
  [[], "model.not_configured"],
  [["other"], "model.not_configured"],
  [["acme"], "SUCCEEDED"],
  [["*"], "SUCCEEDED"],
])(
  "with the default model granted to %j, acme's call gives %s, and it reaches no private host",
  async (grantModel, code) => {
    const runtime = await world.open({ defaultProvider: model.defaultProvider, grantModel, grantHosts: [] });
    model.onChat(() => "Hello.");
    expect(await codeOf(runtime, "acme", node("llm", { model: "m", prompt: "?" }))).toBe(code);
    expect(await codeOf(runtime, "acme", node("http", { url: model.defaultProvider.baseUrl }))).toBe("http.blocked");
  },
);
