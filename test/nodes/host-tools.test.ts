import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { loadRegistry } from "../../src/cli/load-registry.js";
import type { NodeContext } from "../../src/graph/node-type.js";
import { createStepgraph, defineTool, NodeError, type Stepgraph, type ToolContext, z } from "../../src/index.js";
import { registryWith } from "../../src/nodes/custom.js";
import { newDatabaseLocation, newFolder } from "../support/database.js";
import { chain, node } from "../support/graph.js";

const seen: ToolContext[] = [];

const lookUp = defineTool({
  name: "look_up",
  description: "Finds an order.",
  parameters: z.object({ id: z.string(), count: z.number().default(1) }),
  run(args, context) {
    seen.push(context);
    if (args.id === "gone") throw new Error("No such order.");
    if (args.id === "busy" && context.attempt === 1) throw new NodeError("shop.busy", "Later.", { retryable: true });
    return args.id === "stuck" ? new Promise(() => {}) : { ...args, at: new Date(0) };
  },
});

const shout = defineTool({
  name: "shout",
  description: "Shouts.",
  parameters: { type: "object", properties: { text: { type: "string" } }, required: ["text"] },
  run: async ({ text }) => String(text).toUpperCase(),
});

let stepgraph: Stepgraph;

beforeAll(async () => {
  const location = await newDatabaseLocation();
  const database = "folder" in location ? { data: location.folder } : { databaseUrl: location.url };
  stepgraph = await createStepgraph({ ...database, secretKey: "k".repeat(32), tools: [lookUp, shout] });
});
afterAll(() => stepgraph.close());

async function call(name: string, input: object, options?: object) {
  seen.length = 0;
  await stepgraph.workflows.load("caller", chain({ call: node("tool", { name }, options) }) as never);
  return stepgraph.executions.start("caller", { input, waitMs: 10_000 });
}

test("a host's tool gets checked arguments and the tenant, and gives text or JSON", async () => {
  const object = { id: "7", count: 1, at: "1970-01-01T00:00:00.000Z" };
  expect((await call("look_up", { id: "7" })).output).toMatchObject({ text: JSON.stringify(object), object });
  expect(seen[0].tenant).toBe("default");
  expect((await call("shout", { text: "hi" })).output).toMatchObject({ text: "HI", object: null });
});

test.each([
  ["look_up", { id: 7 }, "id must be text, not 7"],
  ["shout", {}, "text"],
])("%s does not run on wrong arguments", async (name, input, problem) => {
  expect((await call(name, input)).error).toMatchObject({
    code: "tool.arguments",
    message: expect.stringContaining(problem),
  });
  expect(seen).toEqual([]);
});

test("a throw fails the node, and is tried again, under the same key, only if it says so", async () => {
  const retry = { retry: { attempts: 2, delayMs: 0 } };
  const failure = { code: "tool.failed", message: 'The tool "look_up" failed: No such order.' };
  expect([(await call("look_up", { id: "gone" }, retry)).error, seen.length]).toMatchObject([failure, 1]);
  expect((await call("look_up", { id: "busy" }, retry)).status).toBe("SUCCEEDED");
  expect(seen.map(({ idempotencyKey }) => idempotencyKey)).toEqual([expect.any(String), seen[0].idempotencyKey]);
});

test("a timeout aborts the tool's signal", async () => {
  expect((await call("look_up", { id: "stuck" }, { timeoutMs: 50 })).error).toMatchObject({ code: "node.timeout" });
  await vi.waitFor(() => expect(seen[0].signal.aborted).toBe(true));
});

test("a document may name a tool that is not registered, which fails by name when it is reached", async () => {
  expect((await call("lookUp", {})).error).toMatchObject({
    code: "tool.unknown",
    message: 'No tool named "lookUp" is registered. Did you mean "look_up"?',
  });
});

test.each([
  [[{ ...shout, name: "two words" }], "needs a name"],
  [[{ ...shout, parameters: z.string() }], "needs parameters"],
  [[{ ...shout, parameters: { type: "object", required: 7 } }], 'The parameters of the tool "shout"'],
  [[{ ...shout, run: undefined }], "needs a run function"],
  [[null], "A tool needs"],
  [[shout, shout], 'Two tools are named "shout"'],
])("a wrong declaration is refused at the start (%#)", (tools, message) => {
  expect(() => registryWith([], tools as never)).toThrow(message);
});

test("a module of nodes may export tools, which an agent is then offered", async () => {
  const folder = await newFolder();
  const spec = { name: "ping", description: "Pings.", parameters: { type: "object" } };
  await writeFile(join(folder, "tools.mjs"), `export default [{ ...${JSON.stringify(spec)}, run: () => "pong" }];`);
  const offers = (await loadRegistry([join(folder, "tools.mjs")])).get("tool")?.offers;
  expect(await offers?.list({ config: { name: "ping" } } as unknown as NodeContext<never>)).toEqual([spec]);
});
