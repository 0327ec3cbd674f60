import type { Json } from "../../src/values/json.js";
import { actsIn, type Body, type EdgeSketch, messageOf, type NodeSketch, outputFor } from "./random-graph.js";

// The scheduling rules, applied node by node with no queues, clock or journal. It shares no code with the engine.

type Iteration = readonly number[];

export interface Fate {
  /** A status, or the reason for a skip. */
  fate: string;
  output: Json;
}

interface Played extends Fate {
  ports: string[];
  breaks?: boolean;
}

/** One pass through a body. */
interface Pass {
  /** What its last nodes gave, by id. */
  given: [string, Json][];
  failed: boolean;
  breaks: boolean;
  /** What stands in for `given` where that is empty. */
  byBreak: [string, Json][];
}

export function keyOf(id: string, iteration: Iteration): string {
  return id + iteration.map((index) => `@${index}`).join("");
}

/** One value as it is, several by id, none as null. */
function shaped(values: [string, Json][]): Json {
  const keyed = Object.fromEntries(values);
  return Object.keys(keyed).length > 1 ? keyed : (values[0]?.[1] ?? null);
}

const succeeded = (output: Json, ports = ["output"]): Played => ({ fate: "SUCCEEDED", output, ports });
const skipped = (fate: string): Played => ({ fate, output: null, ports: [] });

function failed({ id, onError }: NodeSketch, message: string): Played {
  if (onError === "continue") return { fate: "FAILED", output: `${id}:fallback`, ports: ["output"] };
  if (onError === "fail") return { fate: "FAILED", output: null, ports: [] };
  return { fate: "FAILED", output: { code: "test.failed", message, details: null }, ports: ["error"] };
}

/** What becomes of each node in each round, where no failure or stop cuts the run short. */
export class Model {
  readonly fates: Record<string, Fate> = {};
  readonly output: Json;
  /** Matches the keys inside the rounds and containers that fail: how far those get depends on timing. */
  private readonly uncertain: RegExp[] = [];

  constructor(sketch: Body) {
    this.output = shaped(this.pass(sketch, [], undefined).given);
  }

  certainOf(fates: Record<string, Fate>): Record<string, Fate> {
    return Object.fromEntries(Object.entries(fates).filter(([key]) => !this.uncertain.some((each) => each.test(key))));
  }

  /** `seed` is what a body's first nodes get; undefined at the top level. */
  private pass({ nodes, edges }: Body, iteration: Iteration, seed: Json | undefined): Pass {
    const played: Record<string, Played> = {};
    const isActive = (edge: EdgeSketch) => played[edge.source].ports.includes(edge.port) && edge.condition !== false;

    const decide = (node: NodeSketch): Played => {
      const incoming = edges.filter((edge) => edge.target === node.id);
      const starting = incoming.filter((edge) => edge.edgeType !== "data");
      const blockers = incoming.filter((edge) => !isActive(edge)).map((edge) => played[edge.source].fate);
      const values = incoming
        .filter((edge) => edge.edgeType !== "execute" && isActive(edge))
        .map((edge): [string, Json] => [edge.source, played[edge.source].output]);

      if (node.disabled) return skipped("UPSTREAM_NOT_RUN");
      if (node.kind === "start" || (seed !== undefined && incoming.length === 0)) {
        return this.play(node, iteration, [["", seed ?? null]]);
      }
      if (starting.length === 0) return skipped("UPSTREAM_NOT_RUN");
      if (node.join === "all" ? incoming.every(isActive) : starting.some(isActive)) {
        return this.play(node, iteration, values);
      }
      if (blockers.includes("FAILED") || blockers.includes("UPSTREAM_FAILED")) return skipped("UPSTREAM_FAILED");
      return skipped(blockers.includes("SUCCEEDED") ? "BRANCH_NOT_TAKEN" : "UPSTREAM_NOT_RUN");
    };
    for (const node of nodes) {
      played[node.id] = decide(node);
      this.fates[keyOf(node.id, iteration)] = { fate: played[node.id].fate, output: played[node.id].output };
    }

    const isLast = ({ id, kind }: NodeSketch) =>
      seed === undefined ? kind === "end" : !edges.some(({ source }) => source === id);
    const gave = ({ id }: NodeSketch) => played[id].fate === "SUCCEEDED" || played[id].ports.length > 0;
    // In the order of the document, which is the reverse of the sketch's.
    const givenBy = (isBreak: boolean) =>
      nodes
        .filter((node) => isLast(node) && gave(node) && (node.kind === "break") === isBreak)
        .map(({ id }): [string, Json] => [id, played[id].output])
        .reverse();
    const isBreak = (id: string) => nodes.some((node) => node.id === id && node.kind === "break");
    const targetsOf = ({ id }: NodeSketch) => edges.filter(({ source }) => source === id).map(({ target }) => target);
    const beforeBreak = nodes
      .filter((node) => gave(node) && targetsOf(node).length > 0 && targetsOf(node).every(isBreak))
      .map(({ id }): [string, Json] => [id, played[id].output])
      .reverse();
    return {
      given: givenBy(false),
      byBreak: [...givenBy(true), ...beforeBreak].slice(0, 1),
      failed: nodes.some((node) => played[node.id].fate === "FAILED" && !gave(node)),
      breaks: nodes.some(({ id }) => played[id].breaks),
    };
  }

  private play(node: NodeSketch, iteration: Iteration, values: [string, Json][]): Played {
    const output = outputFor(
      node.id,
      values.map(([, value]) => value),
    );
    if (node.body) {
      const played =
        node.kind === "parallel" ? this.block(node, iteration, shaped(values)) : this.loop(node, iteration, output);
      if (played === undefined) this.leaveOpen(node, iteration);
      return played ?? failed(node, "unhandled");
    }
    const acts = actsIn(node, iteration);
    if (acts && node.failures >= node.attempts) return failed(node, messageOf(node));
    return {
      ...succeeded(output, node.kind === "branch" ? node.takes : undefined),
      breaks: node.kind === "break" && acts,
    };
  }

  private block(node: NodeSketch, iteration: Iteration, input: Json): Played | undefined {
    const { given, failed, breaks } = this.pass(node.body as Body, iteration, input);
    return failed ? undefined : { ...succeeded({ results: Object.fromEntries(given) }), breaks };
  }

  /** Undefined if it fails. */
  private loop(node: NodeSketch, iteration: Iteration, first: Json): Played | undefined {
    const isWhile = node.kind === "while_loop";
    const [results, errors]: Json[][] = [[], []];
    let state = first;
    let index = 0;
    for (let breaks = false; index < node.rounds && !breaks; index++) {
      const pass = this.pass(node.body as Body, [...iteration, index], isWhile ? state : `${first}/${index}`);
      breaks = pass.breaks;
      state = pass.failed ? null : shaped(pass.given.length > 0 ? pass.given : pass.byBreak);
      if (!pass.failed || node.onItemError === "null") results.push(state);
      if (!pass.failed) continue;
      if (isWhile || node.onItemError === "fail") return undefined;
      errors.push({ index, code: "test.failed", message: "unhandled" });
      this.leaveOpen(node, [...iteration, index]);
    }
    return succeeded(isWhile ? { state, iterations: index } : { results, errors });
  }

  private leaveOpen({ id }: NodeSketch, iteration: Iteration): void {
    this.uncertain.push(new RegExp(`^${keyOf(`${id}_\\w+`, iteration)}(@|$)`));
  }
}
