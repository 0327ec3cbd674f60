import type { MetadataFilter } from "../../graph/knowledge.js";
import type { Json, JsonObject } from "../../values/json.js";
import { digestOf } from "../ids.js";

/** As text, so that 7 and "7" match: a filter's values often come out of a template. */
function facetsOfField([key, value]: [string, Json]): string[] {
  const items = (Array.isArray(value) ? value : [value]).filter((item) => typeof item !== "object");
  return items.map((item) => digestOf(JSON.stringify([key, String(item)])));
}

/** Digests, since any text must fit an array and its index. */
export function facetsOf(metadata: JsonObject): string[] {
  return Object.entries(metadata).flatMap(facetsOfField);
}

/** A document must have one facet of each group. */
export function facetGroupsOf(filter: MetadataFilter = {}): string[][] {
  return Object.entries(filter).map(facetsOfField);
}
