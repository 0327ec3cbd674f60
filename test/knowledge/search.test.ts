import { describe, expect, it } from "vitest";
import { write } from "../../src/adapters/formats/convert.js";
import { DEFAULT_LIMITS } from "../../src/values/limits.js";
import { docxOf, pdfOf } from "../support/documents.js";
import { eventually, useRuntimes } from "../support/runtime.js";
import { createBase, paragraphs, SMALL } from "./bases.js";

const world = useRuntimes();

async function open() {
  const runtime = await world.open();
  await runtime.recover();
  return runtime;
}

const HANDBOOK = {
  refunds: "# Returns\n\n## Refunds\n\nWe pay the money back within five days of receiving the parcel.",
  shipping: "Orders are shipped from the warehouse within two days. The parcel can be tracked.",
  kettle: "The kettle SKU-1234 has a warranty of two years.",
  toaster: "The toaster SKU-5678 has a warranty of one year.",
  退款: "如果商品有质量问题，顾客可以在七天内申请退款。",
  发货: "订单付款以后，仓库会在两天内发货。",
  возврат: "Возврат денег занимает пять дней после получения товара.",
  доставка: "Доставка заказов курьером стоит триста рублей, а ёлки везём бесплатно.",
};

describe("full-text search", () => {
  it("answers questions in English, Chinese and Russian, and finds codes", async () => {
    const base = await createBase(await open());
    await base.fill(HANDBOOK);
    const answers = {
      "How long does it take until I am refunded?": "refunds",
      "when do you ship my order": "shipping",
      "warranty for SKU-5678": "toaster",
      sku1234: "kettle",
      "ＳＫＵ 1234 的保修期": "kettle",
      "请问怎么申请退款？": "退款",
      我的订单什么时候发货: "发货",
      "Как оформить возвраты товаров?": "возврат",
      "сколько стоят доставки": "доставка",
      елка: "доставка",
    };
    for (const [question, key] of Object.entries(answers)) expect((await base.keys(question))[0], question).toBe(key);
    for (const question of ["", "zeppelin", "what is the", "'&|!:*\0\ud800"])
      expect(await base.keys(question)).toEqual([]);
  });

  it("tells letters, abbreviations and signs apart, though they look like small words", async () => {
    const base = await createBase(await open());
    const names = ["vitamin C", "vitamin A", "vitamin d", "HR policy", "IT policy", "size L", "size m", "C++", "C#"];
    await base.fill(Object.fromEntries(names.map((name) => [name, `Here's a word on ${name}, and it isn't long.`])));
    for (const name of names) expect((await base.keys(`What's ${name}?`))[0]).toBe(name);
    await base.fill({ fine: "O’Brien's fine is $1,500." });
    for (const question of ["obrien", "1500"]) expect(await base.keys(question)).toEqual(["fine"]);
    for (const question of ["A zeppelin", "IS IT A ZEPPELIN", "it's"]) expect(await base.keys(question)).toEqual([]);
  });

  it("takes neither front matter nor a list above a rule for a heading", async () => {
    const base = await createBase(await open());
    await base.fill({
      a: "---\ntitle: Cars\n# draft\nauthor: Bo\n---\n\nParking\n===\n\n- free\n---\nAsk the porter.",
    });
    expect(await base.search("porter")).toMatchObject([{ heading: "Parking", index: 0 }]);
  });

  it("gives a passage's score, source and place, and honours a limit and a least score", async () => {
    const base = await createBase(await open());
    await base.fill(HANDBOOK);
    const { id } = await base.put("two", "# One\r\nFirst\0part \ud83d.\r\n# Two\r\nA zebra.", { "a\0": "\ud800" });
    await base.settled();
    const source = { base: "handbook", documentId: id, key: "two", name: "two", metadata: { "a\0": "\ud800" } };
    expect(await base.search("zebra", { filter: { "a\0": "\ud800" } })).toEqual([
      { text: "# Two\nA zebra.", score: expect.any(Number), heading: "Two", index: 1, start: 20, end: 34, source },
    ]);
    const [best, second] = await base.search("tracking a parcel");
    expect([best.source.key, second.source.key]).toEqual(["shipping", "refunds"]);
    expect(await base.keys("tracking a parcel", { minScore: second.score + 0.01 })).toEqual(["shipping"]);
    expect(await base.keys("tracking a parcel", { limit: 1 })).toEqual(["shipping"]);
  });

  it("finds a rare word, a filtered document and a small base beside many better matches", async () => {
    const runtime = await open();
    const [large, small] = [await createBase(runtime, SMALL), await createBase(runtime, { name: "small" })];
    await large.put("many", paragraphs(700, "lamp"), { team: "sales" });
    await large.put("one", "A lamp or a candle.", { team: ["legal", "hr"], year: 2030 });
    await small.fill({ only: "A shelf." });
    await large.settled();
    expect((await large.keys("candle shelf"))[0]).toBe("one");
    expect((await large.search("lamp number 617"))[0].index).toBe(617);
    expect(await large.keys("old lamp shelf", { filter: { team: "hr", year: ["2030", 2031] } })).toEqual(["one"]);
    expect(await large.keys("lamp", { filter: { team: "hr", year: 2031 } })).toEqual([]);
    expect(await small.keys("old lamp shelf")).toEqual(["only"]);
    expect((await large.keys("shelf", { bases: ["handbook", "small"] })).slice(0, 2)).toEqual(["only", "many"]);

    await runtime.knowledge.documents.delete(large.base, "many");
    expect(await large.keys("old lamp shelf")).toEqual(["one"]);
    const indexed =
      "select (select count(*) from stepgraph.knowledge_passages)::int as passages, sum(size)::int as size from stepgraph.knowledge_segments";
    await eventually(async () => expect(await world.query(indexed)).toEqual([{ passages: 2, size: 2 }]));
    await runtime.knowledge.bases.delete("default", "handbook");
    await eventually(async () => expect(await world.query(indexed)).toEqual([{ passages: 1, size: 1 }]));
    expect(runtime.logged).toEqual([]);
  });

  it("keeps each tenant's bases apart", async () => {
    const runtime = await open();
    const [ours, theirs] = [await createBase(runtime), await createBase(runtime, {}, "other")];
    await theirs.fill({ secret: "A zebra." });
    expect(await ours.keys("zebra")).toEqual([]);
    await expect(runtime.knowledge.search("third", { bases: ["handbook"], query: "zebra" })).rejects.toMatchObject({
      code: "NOT_FOUND",
    });
  });
});

describe("files", () => {
  it("are read by their format, and one that can't be says why", async () => {
    const runtime = await open();
    const { base, settled, search, document } = await createBase(runtime);
    const value = [{ item: "Kettle", price: 30 }];
    const files = {
      "page.html": "<h1>Care</h1><h2>Cleaning</h2><p>Use <b>vinegar</b>.</p><script>zebra()</script>",
      "prices.csv": "item;price\r\nToaster;25\r\n\r\nMixer;\r\n",
      "prices.xlsx": await write(
        { format: "xlsx", value, options: { sheet: "Stock" }, limits: DEFAULT_LIMITS },
        new AbortController().signal,
      ),
      "terms.pdf": pdfOf("BT /F 12 Tf 10 100 Td (Parcels are insured) Tj 0 -14 Td (against theft.) Tj ET"),
      "scan.pdf": pdfOf("BT ET"),
      "leave.docx": docxOf([
        ["Heading1", "Leave"],
        ["Normal", "Ask first."],
        ["Heading2", "Illness"],
        ["Normal", "Bring a certificate."],
      ]),
      "old.txt": Buffer.from("caf\xe9", "latin1"),
    };
    const stored = (name: string) => runtime.filesOf("default").write(Buffer.from(files[name]), { name, type: "" });
    for (const name of Object.keys(files)) await runtime.knowledge.documents.put(base, { file: await stored(name) });
    await settled();
    expect(await search("vinegar zebra")).toMatchObject([
      { heading: "Care > Cleaning", text: "# Care\n\n## Cleaning\n\nUse vinegar." },
    ]);
    expect(await search("toaster")).toMatchObject([{ text: "item: Toaster\nprice: 25\n\nitem: Mixer" }]);
    expect(await search("kettle")).toMatchObject([{ text: "# Stock\n\nitem: Kettle\nprice: 30" }]);
    expect(await search("insurance")).toMatchObject([{ text: "Parcels are insured\nagainst theft." }]);
    expect(await search("certificates")).toMatchObject([
      { heading: "Leave > Illness", text: "## Illness\n\nBring a certificate." },
    ]);
    expect(await document("scan.pdf")).toMatchObject({
      status: "FAILED",
      error: { message: expect.stringContaining("text recognition") },
    });
    expect(await document("old.txt")).toMatchObject({
      status: "FAILED",
      error: { code: "parse.invalid", message: expect.stringContaining("reading.encoding") },
    });
    await runtime.knowledge.documents.put(base, {
      file: await stored("old.txt"),
      reading: { encoding: "windows-1252" },
    });
    await settled();
    expect(await search("cafe")).toMatchObject([{ text: "café" }]);
  });
});

describe("the knowledge node", () => {
  const flow = (config: object) => ({
    name: "Ask",
    nodes: [
      { id: "start", type: "start" },
      { id: "find", type: "knowledge", config },
      { id: "end", type: "end" },
    ],
    edges: [
      { source: "start", target: "find" },
      { source: "find", target: "end" },
    ],
  });

  it("sets the passages out as numbered sources, and fails by the name of a missing base", async () => {
    const runtime = await open();
    await (await createBase(runtime)).fill(HANDBOOK);
    const found = await runtime.run(flow({ base: "handbook", query: "{{ $input.q }}" }), { q: "parcel refund" });
    expect(await runtime.outputOf(found)).toMatchObject({
      passages: [{ source: { key: "refunds" } }, { source: { key: "shipping" } }],
      text: `[1] refunds (Returns > Refunds)\n${HANDBOOK.refunds}\n\n[2] shipping\n${HANDBOOK.shipping}`,
    });
    const failed = await runtime.run(flow({ base: ["handbook", "manual"], query: "parcel" }));
    expect(await runtime.errorOf(failed)).toMatchObject({
      code: "knowledge.missing",
      message: expect.stringContaining('"manual"'),
    });
  });
});
