import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { openMock } from "../adapters/http/client-setup.js";
import { run } from "../support/run-in-memory.js";
import { Command, PROJECT, ServerProcess, stepgraph, until } from "../support/server-process.js";
import { project } from "./files.js";

const demo = new Command([join(PROJECT, "examples/demo-api.mjs"), "0"]);
const [DEMO_API] = await demo.prints(/http:\S+(?=\n)/);

/** An example that calls the API at that address. */
function calling(api: string, name: string) {
  const document = JSON.parse(readFileSync(join(PROJECT, `examples/${name}.json`), "utf8"));
  return { ...document, variables: { ...document.variables, api } };
}

async function outputOf(name: string, input: object) {
  const args = ["run", `examples/${name}.json`, "--input", JSON.stringify(input)];
  const { code, stdout, stderr } = await stepgraph(args, { cwd: PROJECT });
  expect(code, stderr).toBe(0);
  expect(stderr).not.toContain("warning");
  return JSON.parse(stdout);
}

test("greet says hello", async () => {
  expect(await outputOf("greet", { name: "Ada" })).toEqual({ greeting: "Hello Ada" });
});

test("a large order gets the discount", async () => {
  expect(await outputOf("order", {})).toEqual({
    customer: "Ada",
    adjustment: { reason: "10% off", cents: -1170 },
    totalCents: 10_530,
    grams: 2000,
  });
});

test("a small order pays for shipping", async () => {
  const items = [{ sku: "tea", cents: 850, quantity: 2, grams: 100 }];
  expect(await outputOf("order", { customer: "Bo", items })).toEqual({
    customer: "Bo",
    adjustment: { reason: "shipping", cents: 495 },
    totalCents: 2195,
    grams: 200,
  });
});

test("reminder reminds, and then escalates", async () => {
  expect(await outputOf("reminder", { invoice: "INV-7", delayMs: 5 })).toEqual({
    sent: ["INV-7 is due", "INV-7 is overdue"],
  });
});

describe("pages", () => {
  const secrets = { CLIENT_SECRET: "demo-secret" };

  test("lists all of the demo API's customers", async () => {
    const { output } = await run(calling(DEMO_API, "pages"), null, { secrets });
    expect(output).toMatchObject({ pages: 3, customers: Array.from({ length: 25 }, (_, n) => ({ id: n + 1 })) });
  });

  test("goes on past an empty page and a token that is revoked on the way", async () => {
    const mock = await openMock();
    const answers = [
      { json: { customers: [1, 2], nextCursor: "a+b" } },
      { status: 401 },
      { json: { customers: [], nextCursor: "c" } },
      { json: { customers: [3] } },
    ];
    mock.on("/token", ({ count }) => ({ json: { access_token: `token-${count}`, token_type: "Bearer" } }));
    mock.on("/customers", ({ count }) => answers[count - 1]);
    const { output } = await run(calling(mock.url(""), "pages"), null, { secrets });
    expect(output).toEqual({ customers: [1, 2, 3], pages: 3 });
    expect(mock.calls("/customers").map(({ url, headers }) => `${url} ${headers.authorization}`)).toEqual([
      "/customers Bearer token-1",
      "/customers?cursor=a%2Bb Bearer token-1",
      "/customers?cursor=a%2Bb Bearer token-2",
      "/customers?cursor=c Bearer token-2",
    ]);
  });
});

describe("nightly", () => {
  async function resultsOf(answers: string, ...flags: string[]) {
    const sheet = "id;email\n007;a@example.com\n008;b@example.com\n";
    const cwd = await project({ "nightly.json": calling(DEMO_API, "nightly"), "sheet.csv": sheet });
    const env = { STEPGRAPH_ALLOW_HOSTS: "127.0.0.1" };
    const { code, stdout, stderr } = await stepgraph(["run", "nightly.json", ...flags], { cwd, env, input: answers });
    expect(code, stderr).toBe(0);
    expect(stderr).not.toContain("warning");
    return readFileSync(join(cwd, JSON.parse(stdout).files.results.path), "utf8")
      .trim()
      .split(/\r?\n/);
  }

  test("asks about the sample's doubtful rows, and writes the results", async () => {
    expect(await resultsOf("approve\nreject\n")).toEqual([
      "id,email,score,decision",
      "001,orders@example.com,0.95,pass",
      "002,billing@example,0.4,approve",
      "003,office@example.org,0.95,pass",
      "004,sales.example.net,0.4,reject",
      "005,support@example.net,0.95,pass",
    ]);
  });

  test("takes a sheet, and asks nothing if no row is doubtful", async () => {
    expect(await resultsOf("", "--file", "sheet=sheet.csv")).toEqual([
      "id,email,score,decision",
      "007,a@example.com,0.95,pass",
      "008,b@example.com,0.95,pass",
    ]);
  });

  test("calls nobody on its schedule until it is given a sheet's URL", async () => {
    const [mock, server] = await Promise.all([openMock(), ServerProcess.start()]);
    const document = calling(mock.url(""), "nightly");
    document.nodes[0].config.triggers[0].cron = "* * * * * *";
    await server.publish(document);
    const { id } = await until(async () => (await server.ask("{ executions { nodes { id } } }")).nodes[0]);
    expect(await server.ended(id)).toMatchObject({ status: "SUCCEEDED", output: expect.stringContaining("Nothing") });
    expect(mock.calls("/score")).toEqual([]);
  });
});
