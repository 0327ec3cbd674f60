import { NodeError } from "../../errors/node-error.js";
import { StepgraphError } from "../../errors/stepgraph-error.js";
import { BUILTIN_NAMES, type BuiltinName, type ExpressionScope } from "../../expression/scope.js";
import { parseTemplate } from "../../expression/template.js";
import { quote } from "../../graph/diagnostic.js";
import { parseAt } from "../../graph/parse-at.js";
import { isObject, type Json, preview } from "../../values/json.js";
import { childOf } from "../../values/path.js";
import { keysOf, MAX_KEY_LENGTH, type Shape, shapeOf } from "./shape.js";
import type { Stage } from "./stage.js";

const DEFAULT_NAMES = 100;
const MAX_NAMES = 1000;
const DEFAULT_DEPTH = 2;
const MAX_DEPTH = 8;
const IDENTIFIER = /^[\p{ID_Start}_$][\p{ID_Continue}$]*$/u;

export interface NamesRequest {
  /** Lists what is inside this: a node's id or a `$` name, then keys and indexes. */
  path?: readonly string[];
  /** Only names that begin so, in any letter case. */
  prefix?: string;
  first?: number;
  /** How many levels of each value its shape describes. */
  depth?: number;
}

export type NameKind = "node" | "builtin" | "secret" | "key";

export interface ScopeName {
  name: string;
  kind: NameKind;
  /** What reads it, such as `$node["get-user"].body`. */
  expression: string;
  /** Null where it has no value; `error` then says why. */
  shape: Shape | null;
  error: string | null;
}

export interface ScopeNames {
  names: ScopeName[];
  /** How many there are, counting those beyond `first`. */
  total: number;
  /** Why the path leads nowhere. */
  error: string | null;
}

/** A name, or a part of its value. */
interface Entry {
  kind: NameKind;
  expression: string;
  read(): Json;
}

/** The names at one level. An entry is made only for those that are shown. */
interface Listing {
  names: readonly string[];
  total?: number;
  entry(name: string): Entry;
}

function within(name: string, given: number | undefined, fallback: number, max: number): number {
  if (given === undefined) return fallback;
  if (Number.isInteger(given) && given >= 0 && given <= max) return given;
  throw new StepgraphError("BAD_USER_INPUT", `${name} must be between 0 and ${max}, not ${given}.`);
}

function accessor(key: string): string {
  return IDENTIFIER.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`;
}

/** The parser knows best which ids are taken by JavaScript. */
function nodeExpression(id: string): string {
  try {
    if (IDENTIFIER.test(id) && parseTemplate(`{{ ${id} }}`).references[0]?.kind === "node") return id;
  } catch (error) {
    if (!(error instanceof NodeError)) throw error;
  }
  return `$node[${JSON.stringify(id)}]`;
}

function nowhere(problem: string): NodeError {
  return new NodeError("expression.undefined", problem);
}

/** Lists the names that a stage offers, or the keys below one of them. */
export class NameLister {
  private readonly builtins: string[];

  constructor(
    private readonly stage: Stage,
    private readonly scope: ExpressionScope,
    private readonly secretNames: readonly string[],
  ) {
    const { plan, site } = stage.spot;
    const exists = (name: string): boolean => !!parseAt(plan, site.node, `{{ ${name} }}`, "text", site.field).template;
    this.builtins = [...BUILTIN_NAMES.filter(exists), ...(site.secrets ? ["$secrets"] : [])];
  }

  list({ path = [], prefix = "", ...request }: NamesRequest): ScopeNames {
    const first = within("first", request.first, DEFAULT_NAMES, MAX_NAMES);
    const depth = within("depth", request.depth, DEFAULT_DEPTH, MAX_DEPTH);
    let listing: Listing;
    try {
      listing = this.listingAt(path, prefix, first);
    } catch (error) {
      if (!(error instanceof NodeError)) throw error;
      return { names: [], total: 0, error: error.message };
    }
    const typed = prefix.toLowerCase();
    const matches =
      typed === ""
        ? listing.names
        : listing.names.filter((name) => name.slice(0, typed.length).toLowerCase() === typed);
    const shown = matches.slice(0, first).filter((name) => name.length <= MAX_KEY_LENGTH);
    const names = shown.map((name): ScopeName => {
      const { kind, expression, read } = listing.entry(name);
      try {
        return { name, kind, expression, shape: shapeOf(read(), depth), error: null };
      } catch (error) {
        if (!(error instanceof NodeError)) throw error;
        return { name, kind, expression, shape: null, error: error.message };
      }
    });
    return { names, total: listing.total ?? matches.length, error: null };
  }

  private listingAt(path: readonly string[], prefix: string, first: number): Listing {
    const [head, ...rest] = path;
    const ids = this.stage.nodes.map(({ id }) => id);
    if (head === undefined) return { names: [...this.builtins, ...ids], entry: (name) => this.root(name) };
    if (head === "$node" && rest.length === 0) return { names: ids, entry: (id) => this.node(id) };
    if (head === "$secrets" && this.builtins.includes(head) && rest.length === 0) {
      const entry = (name: string): Entry => ({
        kind: "secret",
        expression: head + accessor(name),
        read: () => this.scope.secret(name),
      });
      return { names: this.secretNames, entry };
    }

    const name = head === "$node" ? (rest.shift() as string) : head;
    if (!ids.includes(name) && (head === "$node" || !this.builtins.includes(name))) {
      throw nowhere(`${quote(name)} is not in scope at ${quote(this.stage.spot.site.node.id)}.`);
    }
    let entry = head === "$node" ? this.node(name) : this.root(name);
    for (const key of rest) entry = partOf(entry.expression, entry.read(), key);
    const value = entry.read();
    const inside = (key: string): Entry => partOf(entry.expression, value, key);
    if (!Array.isArray(value)) return { names: isObject(value) ? keysOf(value) : [], entry: inside };
    if (prefix !== "") return { names: childOf(value, prefix) === undefined ? [] : [prefix], entry: inside };
    return { names: Object.keys(value.slice(0, first)), total: value.length, entry: inside };
  }

  private root(name: string): Entry {
    if (!this.builtins.includes(name)) return this.node(name);
    const read = (): Json =>
      name === "$secrets"
        ? Object.fromEntries(this.secretNames.map((secret) => [secret, this.scope.secret(secret)]))
        : this.scope.builtin(name as BuiltinName);
    return { kind: "builtin", expression: name, read };
  }

  private node(id: string): Entry {
    return { kind: "node", expression: nodeExpression(id), read: () => this.scope.node(id) };
  }
}

function partOf(expression: string, value: Json, key: string): Entry {
  const part = childOf(value, key);
  if (part === undefined) throw nowhere(`${expression} is ${preview(value)}, and has no key ${quote(key)}.`);
  return {
    kind: "key",
    expression: expression + (Array.isArray(value) ? `[${key}]` : accessor(key)),
    read: () => part,
  };
}
