import type { AnyNode, CallExpression, Identifier, MemberExpression } from "acorn";
import { CONSTANTS, NAMESPACES } from "../library/library.js";
import { readKey, toLookupKey } from "../operations/access.js";
import { isNullish, type Value } from "../operations/value.js";
import { Refusal, shorten, syntaxError } from "../refusal.js";
import { BUILTIN_NAMES, type BuiltinName } from "../scope.js";
import { unsupported } from "./advice.js";
import { compileFunctionCall, compileMethodCall, globalName, type Step } from "./call.js";
import { type Context, type Evaluator, sourceOf, staticKey } from "./context.js";

/** One `.key`, `[key]` or `.method(…)` after a value. */
interface Link {
  member: MemberExpression;
  key: string | undefined;
  call: CallExpression | undefined;
}

export const SECRET_RULE =
  "a secret can only be inserted whole, as {{ $secrets.NAME }}, and never computed with. " +
  'Put any other text outside the braces: "Bearer {{ $secrets.NAME }}".';

/** A name or any other value, with all that follows it. Taken flat, so that `?.` can end the whole chain. */
export function compileChain(node: AnyNode, context: Context): Evaluator {
  const { root, links } = flatten(node, context);
  const start = compileRoot(root, links, context);
  const steps = links.map((link) => ({ isOptional: link.member.optional, apply: compileLink(link, context) }));
  const [first] = steps;
  if (first === undefined) return start;
  if (steps.length === 1 && !first.isOptional) {
    const { apply } = first;
    return (scope, slots) => apply(start(scope, slots), scope, slots);
  }
  return (scope, slots) => {
    let value = start(scope, slots);
    for (const step of steps) {
      if (step.isOptional && isNullish(value)) break;
      value = step.apply(value, scope, slots);
    }
    return value;
  };
}

function flatten(node: AnyNode, context: Context): { root: AnyNode; links: Link[] } {
  const links: Link[] = [];
  let root = node;
  for (;;) {
    const call = root.type === "CallExpression" ? root : undefined;
    const member = call?.callee ?? root;
    if (member.type !== "MemberExpression" || globalName(member, context) !== undefined) break;
    links.push({ member, key: staticKey(member.property, member.computed), call });
    root = member.object;
  }
  return { root, links: links.reverse() };
}

function compileRoot(root: AnyNode, links: Link[], context: Context): Evaluator {
  if (root.type === "CallExpression") return compileFunctionCall(root, context);
  if (root.type !== "Identifier" && root.type !== "MemberExpression") return context.compile(root);
  const name = globalName(root, context);
  if (name === undefined) {
    const slot = context.parameters.lastIndexOf((root as Identifier).name);
    return (_scope, slots) => slots[slot] as Value;
  }
  const constant = CONSTANTS.get(name);
  if (constant !== undefined) return () => constant;
  if (root.type === "MemberExpression") throw unsupported(`${name} as a value`, name);
  if (NAMESPACES.has(name)) {
    throw syntaxError(`${name} is not a value. Call one of its functions, or write $node["${name}"] for a node.`);
  }
  return compileReference(name, links, context);
}

/** Takes the link that names the node off `links`, where the name is `$node`. */
function compileReference(name: string, links: Link[], context: Context): Evaluator {
  if (name === "$secrets") throw syntaxError(SECRET_RULE);
  if (isBuiltinName(name)) {
    context.references.push({ kind: "builtin", name, path: staticPath(links) });
    return (scope) => scope.builtin(name);
  }
  if (name !== "$node" && name.startsWith("$")) {
    const known = [...BUILTIN_NAMES, "$node", "$secrets"].join(", ");
    throw new Refusal("unknown_reference", `there is no ${shorten(name)}. Use a node's id, or one of ${known}.`);
  }
  const id = name === "$node" ? nodeIdOf(links.shift()) : name;
  context.references.push({ kind: "node", name: id, path: staticPath(links) });
  return (scope) => scope.node(id);
}

function isBuiltinName(name: string): name is BuiltinName {
  return (BUILTIN_NAMES as readonly string[]).includes(name);
}

function nodeIdOf(link: Link | undefined): string {
  if (link?.key !== undefined && link.call === undefined) return link.key;
  throw syntaxError('$node must be followed by an id that is written out, as in $node["my node"].');
}

function staticPath(links: Link[]): string[] {
  const path: string[] = [];
  for (const { key, call } of links) {
    if (key === undefined || call !== undefined) break;
    path.push(key);
  }
  return path;
}

function compileLink({ member, key, call }: Link, context: Context): Step {
  const holder = sourceOf(member.object, context);
  context.steps += 2;
  if (call !== undefined) {
    if (key === undefined) throw syntaxError("a method's name must be written out, as in text.trim().");
    return compileMethodCall(key, call, holder, context);
  }
  if (key !== undefined) {
    const lookup = /^(?:0|[1-9]\d{0,8})$/.test(key) ? Number(key) : key;
    return (value) => readKey(value, lookup, holder);
  }
  const computed = context.compile(member.property);
  return (value, scope, slots) => readKey(value, toLookupKey(computed(scope, slots)), holder);
}
