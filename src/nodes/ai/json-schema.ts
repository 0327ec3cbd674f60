import { createRequire } from "node:module";
import { isDeepStrictEqual } from "node:util";
import { type Context, createContext, Script } from "node:vm";
import type { ErrorObject, ValidateFunction } from "ajv";
import { LRUCache } from "lru-cache";
import { RE2JS, RE2JSException } from "re2js";
import { z } from "zod";
import { NodeError } from "../../errors/node-error.js";
import { isTemplate } from "../../expression/template.js";
import { isObject, type Json, type JsonObject } from "../../values/json.js";
import { normalizeSchema, toRegExp, wrongSchema } from "./schema-dialects.js";
import { describeErrors } from "./schema-errors.js";

/** Gives what is wrong with a value, such as `items[0].price must be a number, not "ten"`; nothing if it fits. */
export type SchemaCheck = (value: Json) => string[];

const MAX_SCHEMA_LENGTH = 1_000_000;
const MAX_CHECK_MS = 1000;

const checks = new LRUCache<string, SchemaCheck>({
  max: 500,
  maxSize: 4 * MAX_SCHEMA_LENGTH,
  sizeCalculation: (_, text) => text.length,
});

/** Throws a `NodeError` if the schema is wrong. */
export function compileSchema(schema: JsonObject): SchemaCheck {
  const text = JSON.stringify(schema);
  if (text.length > MAX_SCHEMA_LENGTH) throw wrongSchema(`it is longer than ${MAX_SCHEMA_LENGTH} characters`);
  const known = checks.get(text);
  if (known) return known;

  const validate = compile(normalizeSchema(schema));
  const check: SchemaCheck = (value) => {
    try {
      return withinTime(() => (validate(value) ? [] : describeErrors(validate.errors as ErrorObject[], value)));
    } catch (error) {
      // What was cut off midway may have left a pattern's state half written.
      checks.delete(text);
      if (error instanceof RangeError) return ["it cannot be checked, since the schema refers to itself without end"];
      if ((error as NodeJS.ErrnoException).code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
      return [`it cannot be checked against the schema within ${MAX_CHECK_MS} ms`];
    } finally {
      validate.errors = null;
    }
  };
  checks.set(text, check);
  return check;
}

/** For `NodeType.check`. A schema with a template in it is judged when the node runs. */
export function checkWrittenSchema(schema: Json | undefined): string[] {
  if (!isObject(schema) || isTemplate(JSON.stringify(schema))) return [];
  try {
    compileSchema(schema);
    return [];
  } catch (error) {
    if (!(error instanceof NodeError)) throw error;
    return [`config.schema: ${error.message}`];
  }
}

/** Each schema has an Ajv of its own, so that tenants share nothing and the cache alone holds it. */
function compile(schema: JsonObject): ValidateFunction {
  // Required and not imported, since saving a workflow checks its schemas synchronously.
  const { Ajv2020 } = createRequire(import.meta.url)("ajv/dist/2020.js") as typeof import("ajv/dist/2020.js");
  const ajv = new Ajv2020({
    meta: false,
    validateSchema: false,
    strict: false,
    logger: false,
    messages: false,
    allErrors: true,
    verbose: true,
    ownProperties: true,
    inlineRefs: false,
    loopRequired: 1,
    multipleOfPrecision: 6,
    formats: formats(),
    code: { optimize: false, regExp: Object.assign((pattern: string) => new Pattern(pattern), { code: "Pattern" }) },
  });
  // Ajv's own comparison calls a value's `valueOf` or `toString`, which in JSON are keys like any other.
  const comparisons: Record<string, (wanted: Json, value: Json) => boolean> = {
    const: isSame,
    enum: (allowed, value) => (allowed as Json[]).some((each) => isSame(each, value)),
    uniqueItems: (isWanted, value) =>
      !isWanted || !Array.isArray(value) || new Set(value.map(sortedText)).size === value.length,
  };
  for (const [keyword, validate] of Object.entries(comparisons)) {
    ajv.removeKeyword(keyword).addKeyword({ keyword, validate, errors: false });
  }
  try {
    return ajv.compile(schema);
  } catch (error) {
    throw wrongSchema(error instanceof RangeError ? "its references go round in a circle" : (error as Error).message);
  }
}

function isSame(one: Json, other: Json): boolean {
  return one === other || isDeepStrictEqual(one, other);
}

function sortedText(value: Json): string {
  return JSON.stringify(value, (_, part: Json) =>
    isObject(part) ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1))) : part,
  );
}

let knownFormats: Record<string, (text: string) => boolean> | undefined;

/** Any other format is a remark, as the specification has it. */
function formats(): Record<string, (text: string) => boolean> {
  knownFormats ??= Object.fromEntries(
    Object.entries({
      date: z.iso.date(),
      "date-time": z.iso.datetime({ offset: true }),
      email: z.email({ pattern: z.regexes.unicodeEmail }),
      uri: z.url(),
      uuid: z.guid(),
      ipv4: z.ipv4(),
      ipv6: z.ipv6(),
    }).map(([name, format]) => [name, (text: string) => format.safeParse(text).success]),
  );
  return knownFormats;
}

/** Matches in linear time. Only what RE2 can't express, such as a lookahead, is left to the time limit. */
class Pattern {
  private matcher: { test(text: string): boolean } | undefined;

  constructor(private readonly source: string) {}

  test(text: string): boolean {
    this.matcher ??= this.compile();
    return this.matcher.test(text);
  }

  /** Ajv tells patterns apart by this. */
  toString(): string {
    return this.source;
  }

  private compile(): { test(text: string): boolean } {
    const native = toRegExp(this.source) as RegExp;
    try {
      const program = RE2JS.compile(RE2JS.translateRegExp(native));
      return { test: (text) => program.matcher(text).find() };
    } catch (error) {
      if (!(error instanceof RE2JSException)) throw error;
      return native;
    }
  }
}

let watchdog: { script: Script; context: Context } | undefined;

/** References can make a small schema take exponential time. `vm` is no sandbox here: it only lends its timeout. */
function withinTime(work: () => string[]): string[] {
  watchdog ??= { script: new Script("work()"), context: createContext() };
  watchdog.context.work = work;
  try {
    return watchdog.script.runInContext(watchdog.context, { timeout: MAX_CHECK_MS });
  } finally {
    watchdog.context.work = undefined;
  }
}
