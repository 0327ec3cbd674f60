import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { type Finished, isEvent, type JournalRecord } from "../../src/engine/records.js";
import { keyOf, Model } from "./model.js";
import { planFor, type Sketch, sketches } from "./random-graph.js";
import { type Pace, Simulation } from "./simulation.js";

const PACES: Pace[] = ["run", "step all", "step one"];
const seeds = fc.noBias(fc.nat());

function forAll(mayFail: boolean, pace: Pace, numRuns: number, check: (fresh: Simulation, seed: number) => void) {
  const property = fc.property(fc.noBias(sketches(mayFail)), seeds, (sketch, seed) => {
    check(new Simulation(sketch, planFor(sketch), pace, seed), seed);
  });
  fc.assert(property, { seed: 2027, numRuns });
}

/** What holds for every journal, however its execution went. */
function expectSoundJournal(simulation: Simulation) {
  const { records, plan, sketch } = simulation;
  const told = new Map<string, string>();
  const calls = new Set<string>();
  let mostCalls = 0;
  for (const record of records) {
    if (record.kind === "recovered") calls.clear();
    if (!("node" in record)) continue;
    const { kind, iteration } = record;
    const { id, incoming, sideEffects } = plan.nodes[record.node];
    const key = keyOf(id, iteration);
    const isDecided = (source: string) => /finished|skipped/.test(told.get(keyOf(source, iteration)) ?? "");
    const isEarly = kind === "began" && !incoming.every(({ source }) => isDecided(source.id));
    const word = isEarly ? "early" : kind === "finished" && record.skipReason ? "skipped" : kind;
    told.set(key, `${told.get(key) ?? ""}${word} `);
    if ((kind === "began" || kind === "attempted") && sideEffects) calls.add(key);
    else calls.delete(key);
    mostCalls = Math.max(mostCalls, calls.size);
  }
  const story = /^(skipped |began ((attempted|backedOff|woke|slept|asked) )*(entered (roundEnded )*)?finished )$/;
  expect([...told.values()].filter((each) => !story.test(each))).toEqual([]);
  expect(sketch.nodes.filter(({ id }) => !told.has(id))).toEqual([]);
  expect(mostCalls).toBeLessThanOrEqual(sketch.maxConcurrency);
  const bounds = records.filter(isEvent).filter((record) => !("node" in record));
  expect(bounds).toEqual([records[0], records.at(-1)]);
}

function expectAsModel(simulation: Simulation) {
  expectSoundJournal(simulation);
  const model = new Model(simulation.sketch);
  expect(model.certainOf(simulation.fates)).toEqual(model.certainOf(model.fates));
  expect(simulation.state.ended?.status).toBe("SUCCEEDED");
  expect(simulation.state.ended?.output).toEqual(model.output);
}

function canBeStarted({ nodes, edges }: Sketch, id: string): boolean {
  const isStarted = edges.some((edge) => edge.target === id && edge.edgeType !== "data");
  return isStarted && !nodes.find((node) => node.id === id)?.disabled;
}

function expectOrderlyEnding(simulation: Simulation) {
  const { records, plan, sketch, fates, state } = simulation;
  expectSoundJournal(simulation);
  const isUnhandled = (record: JournalRecord) =>
    record.kind === "finished" &&
    record.status === "FAILED" &&
    plan.nodes[record.node].home === plan.root &&
    simulation.sketchOf(record.node).onError === "fail";
  const failedAt = records.findIndex(isUnhandled);
  const stoppedAt = records.findIndex((record) => record.kind === "aborted");
  if (failedAt === -1 && stoppedAt === -1) return expectAsModel(simulation);

  // Whatever succeeded gave what it would have given anyway.
  const model = new Model(sketch);
  for (const [key, fate] of Object.entries(model.certainOf(fates))) {
    if (fate.fate === "SUCCEEDED") expect(fate).toEqual(model.fates[key]);
  }
  expect(state.ended).toMatchObject({ status: stoppedAt === -1 ? "FAILED" : "STOPPED", output: null });
  if (stoppedAt !== -1) {
    const later = records
      .slice(stoppedAt)
      .flatMap((record) => ("run" in record || record.kind === "began" ? [record] : []));
    expect(later.filter((record) => !("status" in record && /STOPPED|SKIPPED/.test(record.status)))).toEqual([]);
  }
  if (failedAt === -1) return;

  const idOf = (record: JournalRecord) => ("node" in record ? plan.nodes[record.node].id : "");
  // A container's error names the node inside it.
  const culprit = simulation.sketchOf((records[failedAt] as Finished).node);
  const nodeId = culprit.body ? expect.stringMatching(`^${culprit.id}_`) : culprit.id;
  expect(state.ended?.error).toMatchObject({ code: "test.failed", nodeId });
  // A node that was ready counts as in flight. No other starts, and no failure is tried again.
  const finishedBefore = records
    .slice(0, failedAt)
    .filter(({ kind }) => kind === "finished")
    .map(idOf);
  for (const record of records.slice(failedAt)) {
    expect(record.kind).not.toMatch(/backedOff|woke/);
    if (record.kind !== "began") continue;
    expect(finishedBefore).toEqual(
      expect.arrayContaining(plan.nodes[record.node].incoming.map(({ source }) => source.id)),
    );
  }
  const descendants = new Set(records.filter(isUnhandled).map(idOf));
  for (const id of descendants) {
    for (const { target } of sketch.edges.filter(({ source }) => source === id)) {
      expect(fates[target].fate).toBe(canBeStarted(sketch, target) ? "UPSTREAM_FAILED" : "UPSTREAM_NOT_RUN");
      if (canBeStarted(sketch, target)) descendants.add(target);
    }
  }
}

function forEveryCut(whole: Simulation, check: (recovered: Simulation) => void) {
  // Each cut plays the whole run again, so a long one gets a sample of them.
  const stride = Math.ceil(whole.records.length / 80);
  for (let length = 1; length <= whole.records.length; length += stride) check(whole.recoveredAfter(length).finish());
}

describe.each(PACES)("a random graph (%s)", (pace) => {
  test("has the model's fates and output under any order of completion", () => {
    forAll(false, pace, 500, (simulation) => expectAsModel(simulation.finish()));
  });

  test("has the same when it is cut off after any record, stored and recovered", () => {
    forAll(false, pace, 20, (simulation) => forEveryCut(simulation.finish(), expectAsModel));
  });

  test("writes the very same records when it goes on from a snapshot at every point of rest", () => {
    let restorations = 0;
    forAll(true, pace, 100, (simulation, seed) => {
      const stopAt = seed % 3 === 0 ? 1 + (seed % 80) : Infinity;
      const twin = simulation.withSnapshots(seed).finish(stopAt);
      expect(twin.records).toEqual(simulation.finish(stopAt).records);
      restorations += twin.restorations;
    });
    expect(restorations).toBeGreaterThan(100);
  });

  test("ends in good order after a failure that nothing handles", () => {
    forAll(true, pace, 250, (simulation) => expectOrderlyEnding(simulation.finish()));
  });

  test("ends in good order after a stop at any moment", () => {
    forAll(true, pace, 250, (simulation, seed) => expectOrderlyEnding(simulation.finish(1 + (seed % 40))));
  });

  test("ends in good order when a failure or a stop is cut off too", () => {
    forAll(true, pace, 20, (simulation, seed) => forEveryCut(simulation.finish(1 + (seed % 80)), expectOrderlyEnding));
  });
});

test("a journal folded anew holds the very records that were written", () => {
  forAll(true, "step one", 100, (simulation, seed) => {
    const { records } = simulation.finish(1 + (seed % 80));
    expect(simulation.recoveredAfter(records.length).records).toEqual(records);
  });
});

test("the random graphs meet every fate and every kind of record", () => {
  const seen = new Set<string>();
  forAll(true, "step all", 100, (simulation, seed) => {
    const whole = simulation.finish(1 + (seed % 80));
    for (const { fate } of Object.values(whole.fates)) seen.add(fate);
    for (const { kind } of [...whole.records, ...whole.recoveredAfter(1).records]) seen.add(kind);
  });
  expect([...seen].sort().join(" ")).toBe(
    "BRANCH_NOT_TAKEN EXECUTION_ENDED FAILED STOPPED SUCCEEDED UPSTREAM_FAILED UPSTREAM_NOT_RUN " +
      "aborted asked attempted backedOff began ended entered finished paused recovered roundEnded slept started stepped woke",
  );
});

test("the random graphs meet breaks, nested rounds, and failing rounds under each onItemError", () => {
  const seen = new Set<string>();
  forAll(false, "run", 500, (simulation) => {
    for (const record of simulation.finish().records) {
      if (record.kind === "finished" && record.breaks) seen.add("break");
      if (record.kind === "asked" && record.iteration.length > 1) seen.add("nested question");
      if (record.kind !== "roundEnded" || !record.error) continue;
      const { kind, onItemError } = simulation.sketchOf(record.node);
      seen.add(kind === "for_each" ? onItemError : kind);
    }
  });
  expect([...seen].sort()).toEqual(["break", "drop", "fail", "nested question", "null", "parallel", "while_loop"]);
});
