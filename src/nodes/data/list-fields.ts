import { NodeError } from "../../errors/node-error.js";
import { listNames, nearestName, quote } from "../../graph/diagnostic.js";
import { isObject, type Json } from "../../values/json.js";
import { childOf, valueAt } from "../../values/path.js";

export type FieldReader = (item: Json) => Json;

/** How many items are searched for the names that a message offers. */
const SAMPLE_SIZE = 100;

function missingField(items: Json[], field: string, path: string[]): NodeError {
  const sample = items.slice(0, SAMPLE_SIZE);
  const depth = path.findIndex((_, at) => sample.every((item) => valueAt(item, path.slice(0, at + 1)) === undefined));
  const holders = sample.map((item) => valueAt(item, path.slice(0, depth))).filter(isObject);
  const names = [...new Set(holders.flatMap(Object.keys))];
  const near = nearestName(path[depth] ?? field, names);
  const offer = names.length === 0 ? "" : ` The fields are ${listNames(names)}.`;
  const advice = near === undefined ? offer : ` Did you mean ${quote(near)}?`;
  return new NodeError("list.unknown_field", `No item has the field ${quote(field)}.${advice}`);
}

/**
 * Reads a key, or a path such as `lines[0].sku`; without a field, the item itself. Some items may lack the field, and
 * give null. If all do, it is taken for a typo.
 */
export function fieldReader(items: Json[], field: string | undefined): FieldReader {
  if (field === undefined || field === "") return (item) => item;
  const path = field.split(/[.[\]]/).filter((step) => step !== "");
  const find = (item: Json): Json | undefined => {
    const own = childOf(item, field);
    if (own !== undefined || path.length === 0) return own;
    return path.reduce<Json | undefined>((value, step) => (value === null ? null : childOf(value, step)), item);
  };
  const given = items.filter((item) => item !== null);
  if (given.length > 0 && given.every((item) => find(item) === undefined)) throw missingField(given, field, path);
  return (item) => find(item) ?? null;
}
