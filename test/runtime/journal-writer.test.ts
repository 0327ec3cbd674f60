import { expect, test, vi } from "vitest";
import { ExecutionState } from "../../src/engine/state.js";
import type { JournalWriter } from "../../src/runtime/commit/journal-writer.js";
import { openRunner } from "../../src/runtime/run/open-runner.js";
import type { NodeServices } from "../../src/runtime/run/surroundings.js";
import type { Json } from "../../src/values/json.js";
import { DEFAULT_LIMITS } from "../../src/values/limits.js";
import { chain, looping, node, numbered, planOf, set } from "../support/graph.js";

/** Runs a document with the clock stopped, committing only when it can go no further. Gives the records per commit. */
function commitsOf(document: Json, input: Json): number[] {
  vi.useFakeTimers();
  const state = new ExecutionState(planOf(document), { id: "e", workflowId: "w", version: 1, mode: "MANUAL" });
  const asking: JournalWriter[] = [];
  const runner = openRunner({ limits: DEFAULT_LIMITS } as NodeServices, new Map(), {
    state,
    committer: { request: (writer) => void asking.push(writer) },
    tenure: { tenant: "", epoch: 1, startedAt: 0, conversationId: null, parent: null },
    onCommitted() {},
    onRefused() {},
  });
  runner.write({ kind: "started", at: 0, input, trigger: null });
  runner.drive();
  const sizes: number[] = [];
  for (const writer of asking) {
    sizes.push(writer.drain().records.length);
    writer.committed();
  }
  vi.useRealTimers();
  expect(state.ended?.status).toBe("SUCCEEDED");
  return sizes;
}

test("an execution stops producing while many of its records wait for a commit", () => {
  expect(Math.max(...commitsOf(chain(numbered(10_000, () => set(1))), null))).toBeLessThan(10_000);
});

test("an execution stops producing before its values outgrow what one statement can carry", () => {
  const document = chain(numbered(40, (index) => set(`${index}{{ start }}`)));
  expect(Math.max(...commitsOf(document, "x".repeat(20_000_000)))).toBeLessThan(10);
});

test("that holds for the states of a loop too", () => {
  const document = looping(
    node("while_loop", { condition: "$index < 40", state: 0, next: "{{ $index }}{{ start }}" }),
    {},
  );
  expect(Math.max(...commitsOf(document, "x".repeat(20_000_000)))).toBeLessThan(15);
});
