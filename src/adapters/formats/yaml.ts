import {
  type Alias,
  isAlias,
  isMap,
  isScalar,
  isSeq,
  LineCounter,
  type ParsedNode,
  parseAllDocuments,
  type Scalar,
  stringify,
  type YAMLMap,
} from "yaml";
import { quote } from "../../graph/diagnostic.js";
import { isObject, type Json, type JsonObject, setOwn } from "../../values/json.js";
import type { Limits } from "../../values/limits.js";
import { overLimit, unreadable } from "./faults.js";

/** An integer whose zeros would be lost, such as 007, stays text. So does what JSON has no value for. */
function scalarOf({ value, source = "" }: Scalar): Json {
  if (typeof value === "bigint") {
    return Number.isSafeInteger(Number(value)) && !/^[+-]?0\d/.test(source) ? Number(value) : source;
  }
  if (typeof value === "number") return Number.isFinite(value) ? value : source;
  return value === null || typeof value === "string" || typeof value === "boolean" ? value : source;
}

/**
 * Makes JSON of one document. The library's own `toJS` limits aliases by their number, not their size, and it and
 * the check for repeated keys take quadratic time.
 */
class Composer {
  private readonly anchors = new Map<string, { value: Json; size: number }>();
  /** About the length of the JSON so far, with every alias written out. */
  private size = 0;

  constructor(
    private readonly lines: LineCounter,
    private readonly limits: Limits,
  ) {}

  compose(node: ParsedNode | null, depth: number): Json {
    if (node === null) return null;
    if (depth > this.limits.maxDepth) throw overLimit("The YAML nests deeper than", this.limits, "maxDepth");
    if (isAlias(node)) return this.recall(node);
    const before = this.size;
    let value: Json;
    if (isScalar(node)) value = scalarOf(node);
    else if (isSeq(node)) value = node.items.map((item) => this.compose(item as ParsedNode, depth + 1));
    else value = this.composeMap(node, depth + 1);
    this.size += typeof value === "string" ? value.length + 2 : 2;
    if (node.anchor) this.anchors.set(node.anchor, { value, size: this.size - before });
    return value;
  }

  private recall(alias: Alias.Parsed): Json {
    const anchor = this.anchors.get(alias.source);
    if (anchor === undefined) throw this.fault(alias, `the alias *${alias.source} has no finished anchor before it`);
    this.size += anchor.size;
    if (this.size > this.limits.maxValueBytes) throw overLimit("Its aliases make the YAML larger than", this.limits);
    return anchor.value;
  }

  private composeMap(map: YAMLMap.Parsed, depth: number): JsonObject {
    const object: JsonObject = {};
    const written = new Set<string>();
    for (const pair of map.items) {
      const key = this.compose(pair.key, depth);
      const value = this.compose(pair.value, depth);
      if (isMap(pair.key) || (typeof key === "object" && key !== null))
        throw this.fault(pair.key, "a key must be text");
      if (key === "<<" && isScalar(pair.key) && pair.key.type === "PLAIN") {
        for (const merged of [value].flat()) {
          if (!isObject(merged)) throw this.fault(pair.key, "only a mapping can be merged with <<");
          for (const [name, part] of Object.entries(merged))
            if (!Object.hasOwn(object, name)) setOwn(object, name, part);
        }
        continue;
      }
      const name = isScalar(pair.key) ? pair.key.source : String(key);
      if (written.has(name)) throw this.fault(pair.key, `the key ${quote(name)} is there twice`);
      written.add(name);
      setOwn(object, name, value);
    }
    return object;
  }

  private fault(node: ParsedNode, problem: string): Error {
    return unreadable(`Line ${this.lines.linePos(node.range[0]).line} of the YAML: ${problem}.`);
  }
}

/** Several documents give a list. */
export function readYaml(text: string, limits: Limits): Json {
  const lineCounter = new LineCounter();
  const composer = new Composer(lineCounter, limits);
  const settings = { lineCounter, intAsBigInt: true, uniqueKeys: false, prettyErrors: false, resolveKnownTags: false };
  const values = parseAllDocuments(text.replace(/\r\n?/g, "\n"), settings).flatMap(({ errors: [error], contents }) => {
    if (error?.code === "RESOURCE_EXHAUSTION") throw overLimit("The YAML nests deeper than", limits, "maxDepth");
    if (error) throw unreadable(`Line ${lineCounter.linePos(error.pos[0]).line} of the YAML: ${error.message}.`);
    const isEmpty = contents === null || contents.range[0] === contents.range[1];
    return isEmpty ? [] : [composer.compose(contents, 0)];
  });
  return values.length > 1 ? values : (values[0] ?? null);
}

/** Text that YAML 1.1 would take for something else, such as `no`, is quoted too. */
export function writeYaml(value: Json): string {
  return stringify(value, { aliasDuplicateObjects: false, compat: "yaml-1.1", lineWidth: 0 });
}
