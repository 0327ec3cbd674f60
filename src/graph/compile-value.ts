import type { Reference } from "../expression/scope.js";
import { isTemplate } from "../expression/template.js";
import { isObject, type Json, type JsonObject, setOwn, toText } from "../values/json.js";
import { formatPath, type Path } from "../values/path.js";
import type { ConfigSchema } from "./node-registry.js";
import type { TemplateMode } from "./node-type.js";
import type { Filler } from "./plan.js";
import type { Site, Templates } from "./templates.js";

/** Turns the written values of one node into functions that fill in their templates. */
export class ValueCompiler {
  readonly deferred = new Map<string, Filler>();
  /** The formatted paths of the strings that are templates: what they give is not known until the run. */
  readonly templatePaths = new Set<string>();
  /** Those of the values that are a template or hold one. */
  readonly holderPaths = new Set<string>();

  /** What the templates read: those that see a container's round, and the others. */
  readonly roundReferences: Reference[] = [];
  readonly references: Reference[] = [];

  constructor(
    private readonly templates: Templates,
    /** Where the value in hand stands. */
    public site: Site,
  ) {}

  /** Undefined where the value has no template in it, so that it can be passed on as it is. */
  compile(value: Json, path: Path, schema?: ConfigSchema, outerMode?: TemplateMode): Filler | undefined {
    const mode = schema?.template ?? outerMode;
    const templatesBefore = this.templatePaths.size;
    const { site } = this;
    if (schema?.secrets) this.site = { ...site, secrets: true };
    const fill = this.compileParts(value, path, schema, mode);
    this.site = site;
    if (this.templatePaths.size > templatesBefore) this.holderPaths.add(formatPath(path));
    if (!schema?.deferred) return fill;
    this.deferred.set(formatPath(path), fill ?? (() => value));
    return undefined;
  }

  private compileParts(value: Json, path: Path, schema?: ConfigSchema, mode?: TemplateMode): Filler | undefined {
    if (typeof value === "string") return this.compileText(value, path, mode);
    // A literal list or object only fixes its own shape; its parts say for themselves how they are read.
    const innerMode = schema?.items || schema?.properties ? undefined : mode;
    if (Array.isArray(value)) return this.compileList(value, path, schema?.items, innerMode);
    return isObject(value) ? this.compileObject(value, path, schema, innerMode) : undefined;
  }

  private compileText(text: string, path: Path, mode?: TemplateMode): Filler | undefined {
    if (mode === "literal" || (mode !== "condition" && !isTemplate(text))) return undefined;
    this.templatePaths.add(formatPath(path));
    const site = { ...this.site, field: formatPath([this.site.field, ...path]) };
    const template = this.templates.parse(text, mode ?? "text", site);
    const references = site.round ? this.roundReferences : this.references;
    for (const reference of template?.references ?? []) references.push(reference);
    return template ? (scope) => template.evaluate(scope) : () => null;
  }

  private compileList(list: Json[], path: Path, schema?: ConfigSchema, mode?: TemplateMode): Filler | undefined {
    const fills = list.map((item, index) => this.compile(item, [...path, index], schema, mode));
    if (fills.every((fill) => fill === undefined)) return undefined;
    return (scope) => fills.map((fill, index) => (fill ? fill(scope) : (list[index] as Json)));
  }

  private compileObject(
    object: JsonObject,
    path: Path,
    schema?: ConfigSchema,
    mode?: TemplateMode,
  ): Filler | undefined {
    const { properties = {}, additionalProperties } = schema ?? {};
    const others = typeof additionalProperties === "object" ? additionalProperties : undefined;
    const entries = Object.entries(object).map(([key, value]) => ({
      key,
      value,
      fillKey: mode === "condition" ? undefined : this.compileText(key, [...path, key], mode),
      fill: this.compile(value, [...path, key], Object.hasOwn(properties, key) ? properties[key] : others, mode),
    }));
    if (entries.every(({ fillKey, fill }) => !fillKey && !fill)) return undefined;

    return (scope) => {
      const filled: JsonObject = {};
      for (const { key, value, fillKey, fill } of entries) {
        setOwn(filled, fillKey ? toText(fillKey(scope)) : key, fill ? fill(scope) : value);
      }
      return filled;
    };
  }
}
