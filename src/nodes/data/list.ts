import { z } from "zod";
import { NodeError } from "../../errors/node-error.js";
import { defineNode, listField, type OutputField, readsInput } from "../../graph/node-type.js";
import { convert } from "../../values/convert.js";
import { type Json, type JsonObject, preview } from "../../values/json.js";
import { type FieldReader, fieldReader } from "./list-fields.js";
import { conditionSchema, filterItems } from "./list-filter.js";
import { identityOf, sortItems } from "./list-order.js";

const sortSchema = z.strictObject({
  field: z.string().optional().describe("A key or a path. By default the item itself."),
  direction: z.enum(["asc", "desc"]).default("asc").describe("Blanks come last either way."),
});

const sliceSchema = z.strictObject({
  offset: z.int().default(0).describe("How many items to pass over. A negative one counts from the end."),
  limit: z.int().min(0).optional().describe("The most items to keep."),
});

const FIELDS: OutputField[] = [
  { name: "items", type: "array" },
  { name: "count", type: "number" },
  { name: "first", type: "any" },
  { name: "last", type: "any" },
  { name: "groups", type: "array" },
];

/** In the order in which their keys first appear. */
function groupsOf(items: Json[], read: FieldReader): Json[][] {
  const groups = new Map<string, Json[]>();
  for (const item of items) {
    const identity = identityOf(read(item));
    const group = groups.get(identity);
    if (group) group.push(item);
    else groups.set(identity, [item]);
  }
  return [...groups.values()];
}

function withoutRepeats(items: Json[], readers: FieldReader[]): Json[] {
  const keyOf = (item: Json): Json => (readers.length === 0 ? item : readers.map((read) => read(item)));
  return groupsOf(items, keyOf).map(([first = null]) => first);
}

function inputList(input: Json): Json[] {
  const list = convert(input, "array");
  if (Array.isArray(list)) return list;
  throw new NodeError("list.invalid", `The node's input is ${preview(input)}, not a list. Set config.items to one.`);
}

export const listNode = defineNode({
  name: "list",
  description:
    "Filters a list, sorts it, drops repeats, slices it and groups it, in that order. " +
    "Its output is `{ items, count, first, last }`, and with `group` also `groups`, each `{ key, items, count }`.",
  config: z.strictObject({
    items: listField().optional().meta({ default: "{{ $input }}", description: "The list." }),
    filter: z.array(conditionSchema).default([]).describe("The conditions that an item must meet."),
    match: z.enum(["all", "any"]).default("all").describe("Whether it must meet all of them, or one."),
    sort: z.array(sortSchema).default([]).describe("Later entries break ties. Numeric text is ordered as numbers."),
    unique: z
      .union([z.boolean(), z.array(z.string())], { error: "it must be true, false or a list of fields" })
      .default(false)
      .describe("Keeps the first of equal items: true compares whole items, a list of fields only those."),
    slice: sliceSchema.optional().describe("The part to keep."),
    group: z.string().optional().describe("The field to group by."),
  }),
  ports: () => ({ type: "object", fields: FIELDS }),
  reads: readsInput,
  run({ config, input }) {
    const { filter, match, sort, unique, slice, group } = config;
    const given = config.items ?? inputList(input);
    // Fields are looked up in the whole list, so that a typo shows even where the filter leaves nothing.
    const readerOf = (field: string | undefined): FieldReader => fieldReader(given, field);

    let items = filter.length === 0 ? given : filterItems(given, filter, match);
    if (sort.length > 0) {
      const rules = sort.map(({ field, direction }) => ({ read: readerOf(field), isDescending: direction === "desc" }));
      items = sortItems(items, rules);
    }
    if (unique !== false) items = withoutRepeats(items, unique === true ? [] : unique.map(readerOf));
    if (slice) items = items.slice(slice.offset).slice(0, slice.limit);

    const output: JsonObject = { items, count: items.length, first: items[0] ?? null, last: items.at(-1) ?? null };
    if (group === undefined) return output;
    const read = readerOf(group);
    const groups = groupsOf(items, read).map((each) => ({
      key: read(each[0] ?? null),
      items: each,
      count: each.length,
    }));
    return { ...output, groups };
  },
});
