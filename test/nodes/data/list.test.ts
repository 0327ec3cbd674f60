import { expect, test } from "vitest";
import { chain, node } from "../../support/graph.js";
import { errorOf, outputOf } from "../../support/run-in-memory.js";

const ROWS = [
  { id: 1, amount: "9", customer: { city: "Oslo" } },
  { id: 2, amount: "100", customer: { city: "Rome" } },
  { id: 3, amount: "", customer: { city: "oslo" } },
  { id: 4, amount: "20", customer: { city: "Oslo" } },
];
const listing = (config: object) => chain({ a: node("list", config) });
const city = "customer.city";

test.each<[object, number[]]>([
  [{ filter: [{ field: "amount", operator: "at_least", value: 20 }] }, [2, 4]],
  [{ filter: [{ field: city, value: "OSLO", ignoreCase: true }] }, [1, 3, 4]],
  [
    {
      filter: [
        { field: "id", operator: "in", value: [1] },
        { field: "amount", operator: "is_empty" },
      ],
      match: "any",
    },
    [1, 3],
  ],
  [{ sort: [{ field: "amount" }] }, [1, 4, 2, 3]],
  [{ sort: [{ field: "amount", direction: "desc" }] }, [2, 4, 1, 3]],
  [{ unique: [city] }, [1, 2, 3]],
  [{ slice: { offset: -3, limit: 2 } }, [2, 3]],
  [{ sort: [{ field: "id", direction: "desc" }], unique: [city], slice: { limit: 2 } }, [4, 3]],
])("%j keeps %j", async (config, ids) => {
  const items = ids.map((id) => ROWS[id - 1]);
  expect(await outputOf(listing(config), ROWS)).toEqual({
    items,
    count: ids.length,
    first: items[0],
    last: items.at(-1),
  });
});

test("groups come in the order in which their keys first appear", async () => {
  expect(await outputOf(listing({ group: city }), ROWS)).toMatchObject({
    groups: [{ key: "Oslo", count: 2, items: [{ id: 1 }, { id: 4 }] }, { key: "Rome" }, { key: "oslo" }],
  });
});

test("an empty list is ordinary, and a misspelt field or no list at all fails", async () => {
  const sorting = listing({ sort: [{ field: "amuont" }] });
  expect(await outputOf(sorting, [])).toEqual({ items: [], count: 0, first: null, last: null });
  expect(await errorOf(sorting, ROWS)).toMatchObject({
    code: "list.unknown_field",
    message: expect.stringContaining('"amount"'),
  });
  expect(await errorOf(sorting, 7)).toMatchObject({ code: "list.invalid" });
});

test("items that are null fail, and the input does not stand in for them", async () => {
  expect(await errorOf(listing({ items: "{{ null }}" }), ROWS)).toMatchObject({ code: "node.config" });
});
