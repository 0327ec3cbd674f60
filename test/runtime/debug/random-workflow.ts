import fc from "fast-check";
import type { Json, JsonObject } from "../../../src/values/json.js";

// Random workflows with branches, loops and variables whose result doesn't depend on timing, and edits to them.

const LEAVES = ["set", "call", "call", "call", "variable", "switch"] as const;
const NESTS = ["branch", "fork", "for_each", "for_each", "while_loop"] as const;

export interface Block {
  id: string;
  kind: (typeof LEAVES)[number] | (typeof NESTS)[number];
  /** Part of its config, so that changing it changes what it gives. */
  salt: number;
  /** Picks among the names in scope. */
  reads: number[];
  /** A call that is `refused` always fails for some requests; one that is `down` only during an outage. */
  fault: "none" | "refused" | "down";
  rounds: number;
  isConcurrent: boolean;
  bodies: Block[][];
}

export interface Sketch {
  blocks: Block[];
  variables: { x: number; y: number };
}

function blocks(depth: number, maxLength: number): fc.Arbitrary<Block[]> {
  const fields = {
    id: fc.constant(""),
    salt: fc.nat(3),
    reads: fc.array(fc.nat(99), { maxLength: 3 }),
    fault: fc.constantFrom<Block["fault"]>("none", "none", "none", "refused", "down"),
    rounds: fc.nat(3),
    isConcurrent: fc.boolean(),
  };
  const leaf = fc.record({ ...fields, kind: fc.constantFrom(...LEAVES), bodies: fc.constant<Block[][]>([]) });
  if (depth === 0) return fc.array(leaf, { minLength: 1, maxLength, size: "max" });
  const body = blocks(depth - 1, 3);
  const nest = fc.record({ ...fields, kind: fc.constantFrom(...NESTS), bodies: fc.tuple(body, body) });
  return fc.array(fc.oneof(leaf, nest), { minLength: 1, maxLength, size: "max" });
}

function isLoop({ kind }: Block): boolean {
  return kind === "for_each" || kind === "while_loop";
}

function listsIn(list: Block[]): Block[][] {
  return [list, ...list.flatMap((block) => block.bodies.slice(0, isLoop(block) ? 1 : 2).flatMap(listsIn))];
}

function named(list: Block[], prefix: string): Block[] {
  const copy = JSON.parse(JSON.stringify(list)) as Block[];
  for (const [index, block] of listsIn(copy).flat().entries()) block.id = `${prefix}${index}`;
  return copy;
}

export const sketches: fc.Arbitrary<Sketch> = blocks(2, 5).map((list) => ({
  blocks: named(list, "n"),
  variables: { x: 0, y: 0 },
}));

export const edits = fc.record({
  kind: fc.constantFrom("salt", "salt", "reads", "rounds", "insert", "remove", "move", "variable", "nothing"),
  at: fc.nat(999),
  to: fc.nat(999),
  fresh: blocks(1, 1),
});

export type Edit = typeof edits extends fc.Arbitrary<infer Value> ? Value : never;

export function edited(sketch: Sketch, { kind, at, to, fresh }: Edit, number: number): Sketch {
  const copy = structuredClone(sketch);
  const lists = listsIn(copy.blocks);
  const list = lists[at % lists.length];
  const place = to % list.length;
  if (kind === "salt") list[place].salt++;
  if (kind === "reads") list[place].reads = fresh[0].reads;
  if (kind === "rounds") for (const block of lists.flat()) block.rounds = (block.rounds + to) % 4;
  if (kind === "insert") list.splice(place, 0, ...named(fresh, `e${number}_`));
  if (kind === "remove" && list.length > 1) list.splice(place, 1);
  if (kind === "move") list.push(...list.splice(place, 1));
  if (kind === "variable") copy.variables[at % 2 ? "x" : "y"]++;
  return copy;
}

interface Place {
  parentId?: string;
  /** The expressions that can be read here. */
  names: string[];
  /** Others run beside it, so a variable must not change. */
  isRacy: boolean;
  /** A failure here fails only its round. */
  isInLenientLoop: boolean;
}

class Drawing {
  nodes: JsonObject[] = [];
  edges: JsonObject[] = [];

  add(id: string, type: string, config: Json, from: string[], { parentId }: Place, options: JsonObject = {}): string {
    this.nodes.push({ id, type, config, ...(parentId && { parentId }), ...options });
    for (const [source, sourceHandle = "output"] of from.map((each) => each.split("."))) {
      this.edges.push({ source, sourceHandle, target: id });
    }
    return id;
  }

  /** Gives the last node. The place's names grow by all that is drawn. */
  row(list: Block[], from: string[], place: Place): string[] {
    return list.reduce((last, block) => {
      const id = this.block(block, last, place);
      place.names = [...place.names, id];
      return [id];
    }, from);
  }

  private block(block: Block, from: string[], place: Place): string {
    const { id, kind, salt, reads, fault, bodies } = block;
    const picked = reads.map((pick) => place.names[pick % place.names.length]);
    const all = `[${[salt, ...picked].join()}]`;
    // A small number that depends on all that is read.
    const mix = `(JSON.stringify(${all}).split("").reduce((sum, sign) => sum + sign.charCodeAt(0), 0) % 7)`;
    if (kind === "call") {
      const isHandled = fault === "refused" && !(place.isInLenientLoop && salt % 2);
      const options: JsonObject = isHandled ? { onError: "continue", fallback: "refused" } : {};
      return this.add(id, "call", { request: `{{ ${all} }}`, fault }, from, place, { join: "any", ...options });
    }
    if (kind === "variable" && !place.isRacy) {
      const assign = [{ name: salt % 2 ? "x" : "y", operation: salt < 2 ? "add" : "set", value: `{{ ${mix} }}` }];
      return this.add(id, "variable", { assign }, from, place);
    }
    if (kind === "switch") {
      this.add(`${id}_s`, "switch", { cases: [{ port: "odd", condition: `${mix} % 2 === 1` }] }, from, place);
      return this.add(id, "merge", { mode: "list" }, [`${id}_s.odd`, `${id}_s.default`], place);
    }
    if (isLoop(block)) return this.loop(block, mix, from, place);
    if (kind !== "branch" && kind !== "fork") return this.add(id, "set", { values: `{{ ${all} }}` }, from, place);

    const isFork = kind === "fork";
    const head = `${id}_h`;
    if (isFork) this.add(head, "set", { values: salt }, from, place);
    else this.add(head, "if", { condition: `${mix} % 2 === 0` }, from, place);
    const ends = bodies.flatMap((body, side) =>
      this.row(body, [isFork ? head : `${head}.${side === 0}`], { ...place, isRacy: place.isRacy || isFork }),
    );
    return this.add(id, "merge", { mode: "list" }, ends, place);
  }

  private loop({ id, kind, rounds, salt, isConcurrent, bodies }: Block, mix: string, from: string[], place: Place) {
    const isEach = kind === "for_each";
    const isLenient = isEach && salt % 2 === 1;
    const items = Array.from({ length: rounds }, (_, index) => (index === 1 ? `{{ ${mix} }}` : index));
    const config: Json = isEach
      ? { items, concurrency: isConcurrent ? 3 : 1, onItemError: isLenient ? "null" : "fail" }
      : { state: `{{ ${mix} }}`, condition: `$index < ${rounds}` };
    this.add(id, kind, config, from, place);
    this.row(bodies[0], [], {
      parentId: id,
      names: [...place.names, "$index", isEach ? "$item" : "$state"],
      isRacy: place.isRacy || (isEach && isConcurrent),
      isInLenientLoop: isLenient,
    });
    return id;
  }
}

export function documentOf({ blocks: list, variables }: Sketch): JsonObject {
  const drawing = new Drawing();
  const place: Place = { names: ["start.n", "$vars.x", "$vars.y"], isRacy: false, isInLenientLoop: false };
  const last = drawing.row(list, [drawing.add("start", "start", {}, [], place)], place);
  drawing.add("end", "end", { output: `{{ [${place.names.join()}] }}` }, last, place);
  return { name: "Random", variables, nodes: drawing.nodes, edges: drawing.edges };
}
