import { join } from "node:path";
import { expect, test } from "vitest";
import { stepgraph } from "../support/server-process.js";
import { chain, expectRefusal, project, SHOUT_MODULE, SHOUT_WORKFLOW } from "./files.js";

const good = chain();
const pretty = JSON.stringify(good, null, 2);

const cwd = await project({
  "good.json": good,
  "windows.json": `\uFEFF${pretty.replaceAll("\n", "\r\n")}`,
  "utf16.json": Buffer.from(`\uFEFF${pretty}`, "utf16le"),
  "latin1.json": Buffer.from(pretty.replace("Chain", "Chaîne"), "latin1"),
  "warned.json": { ...good, nodes: [...good.nodes, { id: "idle", type: "set", config: { values: 1 } }] },
  "broken.json": {
    name: "Broken",
    nodes: [
      { id: "start", type: "start" },
      { id: "sum", type: "set", config: { values: { total: "{{ 1 + }}" } } },
    ],
    edges: [
      { source: "start", target: "sum" },
      { source: "sum", target: "ned" },
    ],
  },
  "flows/a.json": good,
  "flows/B.JSON": good,
  "flows/._a.json": "\0",
  "flows/notes.txt": "",
  "empty/notes.txt": "",
  "shout.json": SHOUT_WORKFLOW,
  "shout.mjs": SHOUT_MODULE,
  "list.mjs": 'import shout from "./shout.mjs"; export default [shout, { ...shout, name: "yell" }];',
  "syntax.mjs": "export default {",
  "throws.mjs": 'throw new Error("no API_TOKEN\\nsecond line");',
  "named.mjs": "export const node = {};",
  "half.mjs": 'export default { name: "half", description: "" };',
  "taken.mjs": 'import shout from "./shout.mjs"; export default { ...shout, name: "http" };',
});
const validate = (...args: string[]) => stepgraph(["validate", ...args], { cwd });

test("each problem names its file, its node or edge, and its field", async () => {
  const { code, stdout } = await validate("broken.json", "nowhere.json", "good.json");
  expect(code).toBe(2);
  expect(stdout.trimEnd().split("\n")).toEqual([
    expect.stringMatching(/^broken\.json: edge e1, target: error edge\.unknown_node: .*"ned"/),
    expect.stringMatching(/^broken\.json: node sum, config\.values\.total: error expression\.syntax: /),
    expect.stringMatching(/^broken\.json: error graph\.no_end: /),
    "nowhere.json: There is no such file. Check its path.",
    "good.json: valid",
  ]);
});

test("a warning is shown, and does not fail the check", async () => {
  const { code, stdout } = await validate("warned.json");
  expect(code).toBe(0);
  expect(stdout).toMatch(/^warned\.json: node idle: warning node\.unreachable: .*\n$/);
});

test("a byte-order mark and CRLF are accepted, and another encoding is named", async () => {
  expect((await validate("windows.json", "utf16.json", "latin1.json")).stdout).toBe(
    "windows.json: valid\n" +
      "utf16.json: Its encoding is not UTF-8. Save it again as UTF-8.\n" +
      "latin1.json: Its encoding is not UTF-8. Save it again as UTF-8.\n",
  );
});

test("a folder stands for its visible .json files", async () => {
  expect((await validate("flows", "empty")).stdout.trimEnd().split("\n")).toEqual([
    `${join("flows", "B.JSON")}: valid`,
    `${join("flows", "a.json")}: valid`,
    "empty: This folder has no .json file that is a workflow.",
  ]);
});

test("a file past a limit is refused under the limit's name", async () => {
  const limited = (env: Record<string, string>) => stepgraph(["validate", "good.json"], { cwd, env });
  expect((await limited({ STEPGRAPH_MAX_BODY_BYTES: "20" })).stdout).toMatch(
    /^good\.json: .*20 bytes \(STEPGRAPH_MAX_BODY/,
  );
  expect((await limited({ STEPGRAPH_MAX_NODES: "1" })).stdout).toMatch(/^good\.json: .*2 nodes.*STEPGRAPH_MAX_NODES/);
});

test("modules add a node type or a list of them, and may share one", async () => {
  const { code, stdout } = await validate("shout.json", "--nodes", "shout.mjs", "--nodes", "list.mjs");
  expect([code, stdout]).toEqual([0, "shout.json: valid\n"]);
});

test.for<[string, RegExp]>([
  ["nowhere.mjs", /nowhere\.mjs: There is no such file/],
  ["flows", /flows: This is a folder/],
  ["syntax.mjs", /syntax\.mjs: It failed to load: .* To see where, run: node syntax\.mjs/],
  ["throws.mjs", /throws\.mjs: It failed to load: no API_TOKEN\./],
  ["named.mjs", /named\.mjs: It has no default export/],
  ["half.mjs", /half\.mjs: The node type "half" needs a config/],
  ["taken.mjs", /taken\.mjs: Two node types are named "http"/],
])("the module %s is refused with one message", async ([file, message]) => {
  expectRefusal(await validate("good.json", "--nodes", file), 2, message);
});
