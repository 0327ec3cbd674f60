import { describe, expect, test } from "vitest";
import type { Json } from "../../../src/values/json.js";
import { chain, diagnosticsOf, graph, node, planOf, set } from "../../support/graph.js";
import { type ChatScript, useMockModel } from "../../support/mock-model.js";
import { run } from "../../support/run-in-memory.js";

const model = useMockModel();
const sent = () => model.requests.at(-1)?.json;
const messagesOf = (document: Json) => diagnosticsOf(document).map(({ message }) => message);

async function play(document: Json, answer: ChatScript | string) {
  model.reply(answer);
  const types: string[] = [];
  const result = await run(document, "My text", { models: model.models(), onEvent: ({ type }) => types.push(type) });
  expect(types).not.toContain("NodeOutputDelta");
  return result;
}

describe("classify", () => {
  const classes = [
    { name: "billing", description: "About money.", examples: ["I paid twice."] },
    { name: "Broken part", port: "fault" },
  ];
  const ports = ["billing", "fault", "default"];
  const sorting = (config: object = {}) =>
    graph(
      {
        sort: node("classify", { model: "a", text: "{{ start }}", classes, ...config }),
        ...Object.fromEntries(ports.map((port) => [port, set({ port })])),
      },
      "start > sort",
      ...ports.map((port) => `sort.${port} > ${port} > end`),
    );
  const taken = (fates: Record<string, string>) => ports.filter((port) => fates[port] === "SUCCEEDED");

  test("tells the model the classes, and says which it chose and why", async () => {
    const { runs } = await play(
      sorting({ instructions: "We sell bikes." }),
      '{"reason": "Money.", "class": "billing"}',
    );
    expect(await runs.sort.output()).toMatchObject({
      class: "billing",
      classes: ["billing"],
      reason: "Money.",
      usage: { totalTokens: 15 },
    });
    expect(sent().messages).toEqual([
      { role: "system", content: expect.stringMatching(/About money.*I paid twice.*Broken part.*We sell bikes/s) },
      { role: "user", content: "My text" },
    ]);
  });

  test.for<[string, object, string[]]>([
    ['{"class": "Broken part"}', {}, ["fault"]],
    ['```json\n{"class": " BILLING"}\n```', {}, ["billing"]],
    ["billing\n", {}, ["billing"]],
    ['{"class": "none_of_these"}', {}, ["default"]],
    ['{"classes": ["Broken part", "billing", "billing"]}', { multiple: true }, ["billing", "fault"]],
    ['{"classes": []}', { multiple: true }, ["default"]],
  ])("takes the right ports for %j", async ([answer, config, expected]) => {
    expect(taken((await play(sorting(config), answer)).fates)).toEqual(expected);
  });

  test.for<[ChatScript | string, object, string]>([
    ["It is not billing.", {}, "model.no_json"],
    ["", {}, "model.no_json"],
    ['{"class": "bill"}', {}, "model.schema_mismatch"],
    ['{"reason": "billing"}', {}, "model.schema_mismatch"],
    ['{"class": ["billing", "Broken part"]}', {}, "model.schema_mismatch"],
    ['{"classes": ["billing", "sales"]}', { multiple: true }, "model.schema_mismatch"],
    ['{"class": "none_of_these"}', { allowNone: false }, "model.schema_mismatch"],
    [{ text: "billing", finish: "length" }, {}, "model.truncated"],
  ])("takes no port for %j", async ([answer, config, code]) => {
    const { error, fates } = await play(sorting(config), answer);
    expect([error?.code, taken(fates)]).toEqual([code, []]);
  });

  test("with two classes of one name is refused at save", () => {
    expect(messagesOf(sorting({ classes: [...classes, { name: "billing" }] }))).toEqual([
      expect.stringContaining("two classes"),
    ]);
  });
});

describe("extract", () => {
  const fields = [
    { name: "order", type: "string", required: true, description: "The order's number." },
    { name: "count", type: "number", default: 1 },
    { name: "urgency", type: "string", choices: ["low", "high"] },
    { name: "sizes", type: "array", items: "number" },
  ];
  const extracting = (config: object = { fields }) =>
    chain({ it: node("extract", { model: "a", text: "{{ start }}", ...config }) });
  const failing = (config: object) =>
    graph({ it: node("extract", { model: "a", text: "x", ...config }, { onError: "port" }) }, "start > it.error > end");

  test("converts the fields, each of which is a typed port", async () => {
    const { output } = await play(
      extracting(),
      '{"order": 12345678901234567891, "count": "2", "urgency": "High", "sizes": ["38"], "more": 1}',
    );
    expect(output).toEqual({ order: "12345678901234567891", count: 2, urgency: "high", sizes: [38] });
    const ports = planOf(extracting()).nodes[1].outputPorts.map(({ name, dataType }) => `${name} ${dataType}`);
    expect(ports).toEqual(["output object", "order string", "count number", "urgency string", "sizes array"]);
  });

  test("lets the model say null for any field, which is then its default or null", async () => {
    const { output } = await play(extracting(), '{"order": "7", "count": null, "urgency": ""}');
    expect(output).toEqual({ order: "7", count: 1, urgency: null, sizes: null });
    expect(sent().response_format.json_schema.schema.properties).toEqual({
      order: { type: ["string", "null"], description: "The order's number." },
      count: { type: ["number", "null"] },
      urgency: { type: ["string", "null"], enum: ["low", "high", null] },
      sizes: { type: ["array", "null"], items: { type: "number" } },
    });
  });

  test("fails by name for a required field that is missing, and asks no other model for it", async () => {
    const { output } = await play(failing({ fields, fallbacks: [{ model: "b" }] }), '{"order": null, "count": 3}');
    expect(output).toMatchObject({
      code: "extract.missing",
      message: expect.stringContaining('"order"'),
      details: { missing: ["order"], values: { count: 3 } },
    });
    expect(model.requests).toHaveLength(1);
  });

  test.for([
    ['{"order": "7", "urgency": "soon"}', "urgency must be one of"],
    ['{"order": "7", "count": "a few"}', "count must be a number"],
    ['{"result": {"order": "7"}}', "order is required"],
    ["null", "must be an object"],
  ])("refuses the answer %s", async ([answer, problem]) => {
    const { error } = await play(extracting(), answer);
    expect(error).toMatchObject({ code: "model.schema_mismatch", message: expect.stringContaining(problem) });
  });

  test("treats the nested and referenced parts of a schema alike", async () => {
    const line = {
      type: "object",
      properties: { sku: { type: "string" }, count: { type: "integer", default: 1 } },
      required: ["sku"],
    };
    const schema = {
      properties: {
        lines: { type: "array", items: { $ref: "#/$defs/line" } },
        gift: { anyOf: [{ $ref: "#/$defs/line" }, { type: "null" }] },
        next: { $ref: "#" },
      },
      required: ["lines", "gift"],
      $defs: { line },
    };
    const { output } = await play(extracting({ schema }), '{"lines": [{"sku": "a"}], "gift": null}');
    expect(output).toEqual({ lines: [{ sku: "a", count: 1 }], gift: null, next: null });
    const { output: error } = await play(
      failing({ schema }),
      '{"lines": [{"sku": null, "count": 2}], "gift": {"count": 1}}',
    );
    expect(error).toMatchObject({ details: { missing: ["lines[0].sku", "gift.sku"] } });
  });

  test.for<[object, string]>([
    [{}, "either config.fields or config.schema"],
    [{ schema: { type: "array" } }, "must describe an object"],
    [{ fields: [{ name: "a" }, { name: "a" }] }, "two fields"],
    [{ fields: [{ name: "a", type: "file" }] }, "type must be one of"],
    [{ fields: [{ name: "a", type: "number", choices: ["x"] }] }, "must be of its type"],
  ])("with %j is refused at save", ([config, message]) => {
    expect(messagesOf(extracting(config))).toEqual([expect.stringContaining(message)]);
  });
});
