import { LRUCache } from "lru-cache";
import { z } from "zod";
import { NodeError } from "../../errors/node-error.js";
import type { BuiltinName, Reference, Template } from "../../expression/scope.js";
import { isTemplate, parseKeyTemplate, parseTemplate } from "../../expression/template.js";
import { isObject, type Json, toText } from "../../values/json.js";

/** What a trigger's field may read. No run exists yet, so no node has a value. */
export type TriggerName = Extract<BuiltinName, "$input" | "$trigger" | "$now"> | "$secrets";

function remembering(parse: (text: string) => Template): LRUCache<string, Template> {
  return new LRUCache({
    maxSize: 1024 * 1024,
    sizeCalculation: (_, text) => text.length,
    memoMethod: (text) => parse(text),
  });
}

const parsed = remembering(parseTemplate);
const parsedKeys = remembering(parseKeyTemplate);

/** For a field that gives a key or an id. */
export function keyTemplateOf(written: string): Template {
  return parsedKeys.memo(written);
}

/** The written value with `fill`'s result in place of each template, in keys too. */
export function mapTemplates(written: Json, fill: (template: Template) => Json): Json {
  if (typeof written === "string") return isTemplate(written) ? fill(parsed.memo(written)) : written;
  if (Array.isArray(written)) return written.map((item) => mapTemplates(item, fill));
  if (!isObject(written)) return written;
  return Object.fromEntries(
    Object.entries(written).map(([key, value]) => [toText(mapTemplates(key, fill)), mapTemplates(value, fill)]),
  );
}

/** All that a written value's templates read. Throws a `NodeError` if one doesn't parse. */
export function referencesOf(written: Json): Reference[] {
  const references: Reference[] = [];
  mapTemplates(written, (template) => {
    references.push(...template.references);
    return null;
  });
  return references;
}

function findProblem(written: Json, names: readonly string[]): string | undefined {
  try {
    const read = referencesOf(written).map(({ kind, name }) => (kind === "secret" ? "$secrets" : name));
    const stranger = read.find((name) => !names.includes(name));
    return stranger && `it is evaluated before any run, and can read only ${names.join(", ")}, not ${stranger}`;
  } catch (error) {
    if (error instanceof NodeError) return error.message.replace(/\.$/, "");
    throw error;
  }
}

/** Lets a trigger's field hold templates that read those names. Allow `$secrets` only where the value is never stored. */
export function templated<Schema extends z.ZodType<Json>>(schema: Schema, ...names: TriggerName[]): Schema {
  return schema.check(({ value, issues }) => {
    const message = findProblem(value, names);
    if (message !== undefined) issues.push({ code: "custom", message, input: value });
  });
}

/** A credential: best a whole `{{ $secrets.NAME }}`. */
export function secretField(description: string): z.ZodString {
  return templated(z.string().min(1), "$secrets").describe(description);
}
