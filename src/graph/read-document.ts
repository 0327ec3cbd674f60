import type { z } from "zod";
import { getOwn, isObject, type Json, type JsonObject, preview } from "../values/json.js";
import { formatPath } from "../values/path.js";
import { type Diagnostics, nearestName, type Place, quote } from "./diagnostic.js";
import {
  type DocumentEdge,
  type DocumentNode,
  documentSchema,
  edgeSchema,
  nodeSchema,
  type WorkflowDocument,
} from "./document.js";
import { describeIssue, pathOf } from "./schema-problems.js";

/** Canvas keys that are close to one of ours without being a slip for it. */
const CANVAS_KEYS = new Set(["labels", "output", "types"]);

/** Words that other engines use for our keys. Ignoring one would quietly change what a workflow does. */
const OTHER_NAMES = new Map([
  ["retries", "retry"],
  ["timeout", "timeoutMs"],
  ["parameters", "config"],
  ["connections", "edges"],
  ["vars", "variables"],
]);

interface Part {
  /** Begins a message: `Node "a"`. */
  name: string;
  place: Place;
}

/** The keys that the schema knows. A canvas keeps some of them under `data`, and writes null for one that is unset. */
function knownKeys(known: string[], written: JsonObject, part: Part, diagnostics: Diagnostics): JsonObject {
  const data = getOwn(written, "data");
  const picked: JsonObject = {};
  for (const source of isObject(data) ? [data, written] : [written]) {
    for (const [key, value] of Object.entries(source)) {
      if (known.includes(key)) {
        if (value !== null) picked[key] = value;
        continue;
      }
      const meant = CANVAS_KEYS.has(key) ? undefined : (OTHER_NAMES.get(key) ?? nearestName(key, known));
      if (meant === undefined || !known.includes(meant) || Object.hasOwn(written, meant)) continue;
      const message = `${part.name} has an unknown key ${quote(key)}. Did you mean ${quote(meant)}?`;
      diagnostics.error("document.invalid", { ...part.place, field: key }, message);
    }
  }
  return picked;
}

/** Reports each wrong key and reads on with its stand-in or without it, so that one slip hides no other problem. */
function readPart<Schema extends z.ZodObject>(
  schema: Schema,
  written: Json,
  part: Part,
  diagnostics: Diagnostics,
  standIns: JsonObject = {},
): z.output<Schema> | undefined {
  if (!isObject(written)) {
    diagnostics.error("document.invalid", part.place, `${part.name} must be an object, not ${preview(written)}.`);
    return undefined;
  }
  const picked = knownKeys(Object.keys(schema.shape), written, part, diagnostics);
  const result = schema.safeParse(picked);
  if (result.success) return result.data;

  const rest = { ...picked };
  for (const issue of result.error.issues) {
    const field = formatPath(pathOf(issue));
    const message = `${part.name}: ${field} ${describeIssue(issue, picked)}.`;
    diagnostics.error("document.invalid", { ...part.place, field }, message);
    delete rest[String(issue.path[0])];
  }
  return schema.safeParse({ ...standIns, ...rest }).data;
}

function writtenId(written: Json): string | undefined {
  return isObject(written) && typeof written.id === "string" && written.id !== "" ? written.id : undefined;
}

function readNode(written: Json, index: number, diagnostics: Diagnostics): DocumentNode | undefined {
  const id = writtenId(written);
  const part: Part =
    id === undefined
      ? { name: `The node at nodes[${index}]`, place: {} }
      : { name: `Node ${quote(id)}`, place: { nodeIds: [id] } };
  return readPart(nodeSchema, written, part, diagnostics);
}

function readEdge(written: Json, index: number, diagnostics: Diagnostics): DocumentEdge | undefined {
  const id = writtenId(written) ?? `e${index}`;
  const edge = readPart(edgeSchema, written, { name: `Edge ${quote(id)}`, place: { edgeId: id } }, diagnostics);
  return edge && { ...edge, id };
}

/** Reads as much of a document as makes sense; undefined if it has no list of nodes at all. */
export function readDocument(written: Json, diagnostics: Diagnostics): WorkflowDocument | undefined {
  const part: Part = { name: "The document", place: {} };
  const document = readPart(documentSchema, written, part, diagnostics, { name: "Unnamed" });
  if (document === undefined) return undefined;
  return {
    ...document,
    nodes: document.nodes.flatMap((node, index) => readNode(node, index, diagnostics) ?? []),
    edges: document.edges.flatMap((edge, index) => readEdge(edge, index, diagnostics) ?? []),
  };
}
