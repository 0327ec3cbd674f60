import type { Ended, Finished, Iteration } from "../../engine/records.js";
import type { Task } from "../../engine/scope.js";
import type { Plan } from "../../graph/plan.js";
import type { Difference } from "../../values/difference.js";
import type { Json, JsonObject } from "../../values/json.js";
import { firstMismatch } from "./compare.js";
import type { RecordedRun, RecordedTest } from "./format.js";

/** A place at which a test's run and its recording differ. A side is undefined where it has nothing there. */
export interface TestDifference {
  kind: "CHANGED_REQUEST" | "EXTRA_CALL" | "MISSING_CALL" | "UNANSWERED" | "OUTCOME" | "NODE_RESULT";
  /** Null for the output or status of the whole run. */
  nodeId: string | null;
  iteration: number[];
  path: (string | number)[];
  expected: Json | undefined;
  actual: Json | undefined;
}

export interface Verdict {
  /** Why the test fails; null if it passes. */
  difference: TestDifference | null;
  /** For a test that fails, the first node before that whose result was not the recorded one, if there is any. */
  departure: TestDifference | null;
}

type Kind = TestDifference["kind"];

function differenceAt(kind: Kind, nodeId: string | null, iteration: Iteration, found: Difference): TestDifference {
  return { kind, nodeId, iteration: [...iteration], path: [...found.path], expected: found.left, actual: found.right };
}

function resultOf({ status, error, ports, output }: RecordedRun | Finished, hasOutput: boolean): JsonObject {
  return {
    error: error ? { code: error.code, message: error.message } : null,
    status,
    ports: ports ?? null,
    output: hasOutput ? (output ?? null) : null,
  };
}

/**
 * Decides a test by what the outside would see: its calls and its outcome. Other nodes' results may change freely, and
 * are only compared to tell where a failing run left the recording.
 */
export class Judge {
  difference: TestDifference | null = null;
  private departure: TestDifference | null = null;
  private readonly made = new Set<RecordedRun>();

  constructor(
    private readonly test: RecordedTest,
    private readonly plan: Plan,
  ) {}

  fail(kind: Kind, { node, scope }: Task, found: Difference): void {
    this.difference ??= differenceAt(kind, node.id, scope.iteration, found);
  }

  seeCall(run: RecordedRun): void {
    this.made.add(run);
  }

  seeResult({ node, scope }: Task, record: Finished, run: RecordedRun | undefined): void {
    if (this.departure || run === undefined) return;
    const hasOutput = run.output !== undefined;
    const found = firstMismatch(resultOf(run, hasOutput), resultOf(record, hasOutput));
    if (found) this.departure = differenceAt("NODE_RESULT", node.id, scope.iteration, found);
  }

  seeEnd(ended: Ended): void {
    const outcome = this.compareOutcome(ended);
    const missing = this.test.runs.find((run) => run.call && !this.made.has(run));
    // A new failure says more than the calls that it prevented.
    if (missing === undefined || (outcome && ended.error)) this.difference = outcome;
    else {
      const found = { path: ["input"], left: missing.input, right: undefined };
      this.difference = differenceAt("MISSING_CALL", missing.node, missing.iteration ?? [], found);
    }
  }

  verdict(): Verdict {
    return { difference: this.difference, departure: this.difference && this.departure };
  }

  private compareOutcome({ output, error }: Ended): TestDifference | null {
    const { expected } = this.test;
    const { nodeId = null, iteration = [] } = error ?? {};
    const failure = error && { code: error.code, message: error.message, node: nodeId, iteration: [...iteration] };
    let found: Difference | undefined;
    if (expected.status === "SUCCEEDED") {
      found = failure
        ? { path: ["error"], left: undefined, right: { code: failure.code, message: failure.message } }
        : firstMismatch({ output: expected.output }, { output });
    } else if (failure === undefined) {
      found = { path: ["status"], left: "FAILED", right: "SUCCEEDED" };
    } else {
      const isRenamed = !this.plan.nodesById.has(expected.error.node);
      found = firstMismatch({ error: { ...expected.error, ...(isRenamed && { node: nodeId }) } }, { error: failure });
    }
    return found ? differenceAt("OUTCOME", nodeId, iteration, found) : null;
  }
}
