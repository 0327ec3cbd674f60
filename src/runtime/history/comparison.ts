import type { ExecutionFailure, Iteration } from "../../engine/records.js";
import { StepgraphError } from "../../errors/stepgraph-error.js";
import type { Execution } from "../../store/executions.js";
import { inline, type Packed } from "../../store/journal/packed.js";
import type { Difference } from "../../values/difference.js";
import type { Json } from "../../values/json.js";
import { type Page, type PageRequest, readPage } from "../services/page.js";
import type { History } from "./history.js";
import type { NodeRun } from "./node-run.js";
import { PairedRuns } from "./paired-runs.js";
import type { FoundRun } from "./run-finder.js";
import { StoredValues } from "./stored-difference.js";

/** In the order in which they are compared. */
const ASPECTS = ["STATUS", "INPUT", "OUTPUT", "ERROR"] as const;
export type Aspect = (typeof ASPECTS)[number];

export interface ValueDifference extends Difference {
  aspect: Aspect;
}

export interface NodeRunDifference {
  nodeId: string;
  iteration: Iteration;
  /** Null where that execution has no such run. */
  left: NodeRun | null;
  right: NodeRun | null;
  /** Null where only one has the run. */
  difference: ValueDifference | null;
  /** How far both executions had been compared, as the `seq` of a run in each. */
  key: string;
}

type Aspects = Record<Aspect, Packed>;

const NOTHING = inline(null);

function packError(error: ExecutionFailure | null): Packed {
  if (error === null) return NOTHING;
  const { code, message, nodeId, iteration = [] } = error;
  return inline({ code, message, nodeId, iteration: iteration as Json });
}

function aspectsOf({ run, record }: FoundRun): Aspects {
  const output = record.kind === "finished" ? record.output : NOTHING;
  return { STATUS: inline(run.status), INPUT: record.input, OUTPUT: output, ERROR: packError(run.error) };
}

async function firstOf(left: Aspects, right: Aspects, values: StoredValues): Promise<ValueDifference | null> {
  for (const aspect of ASPECTS) {
    const found = values.difference(left[aspect], right[aspect]);
    const difference = found instanceof Promise ? await found : found;
    if (difference) return { aspect, ...difference };
  }
  return null;
}

/** Two executions of one workflow, each as of its snapshot. Node runs are matched by node id and round. */
export class Comparison {
  private readonly values: StoredValues;

  constructor(
    private readonly history: History,
    readonly left: Execution,
    readonly right: Execution,
  ) {
    if (left.workflowId !== right.workflowId) {
      const message = `The executions ${left.id} and ${right.id} are of different workflows, and cannot be compared.`;
      throw new StepgraphError("BAD_USER_INPUT", message);
    }
    this.values = new StoredValues(history.unpackerOf(left), history.unpackerOf(right));
  }

  /** The first difference in each aspect of the executions themselves that has one. */
  async differences(): Promise<ValueDifference[]> {
    const [left, right] = await Promise.all([this.aspectsOf(this.left), this.aspectsOf(this.right)]);
    const found = await Promise.all(ASPECTS.map((aspect) => this.values.difference(left[aspect], right[aspect])));
    return ASPECTS.flatMap((aspect, index) => (found[index] ? [{ aspect, ...found[index] }] : []));
  }

  /** In the left's order. A run that only the right has comes after those that came before it there. */
  nodeRuns(request: PageRequest): Promise<Page<NodeRunDifference>> {
    return readPage<NodeRunDifference>(request, {
      kind: "difference",
      keyOf: ({ key }) => key,
      isKey: (key) => /^\d{1,9}:\d{1,9}$/.test(key),
      read: (limit, key) => this.readDifferences(limit, key),
    });
  }

  private async readDifferences(limit: number, key = "0:0"): Promise<NodeRunDifference[]> {
    const [leftSeq = 0, rightSeq = 0] = key.split(":").map(Number);
    const [a, b] = await Promise.all([this.history.finderOf(this.left), this.history.finderOf(this.right)]);
    const [lefts, rights] = [new PairedRuns(a, b, leftSeq), new PairedRuns(b, a, rightSeq)];
    const found: NodeRunDifference[] = [];
    const note = (
      { nodeId, iteration }: NodeRun,
      sides: Pick<NodeRunDifference, "left" | "right" | "difference">,
    ): void => void found.push({ nodeId, iteration, ...sides, key: `${lefts.seq}:${rights.seq}` });

    while (found.length < limit) {
      if (lefts.needsReading || rights.needsReading) await Promise.all([lefts.read(), rights.read()]);
      const [left, right] = [lefts.next, rights.next];
      if (right?.other && right.other.run.seq <= lefts.seq) {
        // It was compared when the left came to it.
        rights.pass();
      } else if (left && !left.other) {
        lefts.pass();
        note(left.own.run, { left: left.own.run, right: null, difference: null });
      } else if (right && !right.other) {
        rights.pass();
        note(right.own.run, { left: null, right: right.own.run, difference: null });
      } else if (left?.other) {
        lefts.pass();
        const difference = await firstOf(aspectsOf(left.own), aspectsOf(left.other), this.values);
        if (difference) note(left.own.run, { left: left.own.run, right: left.other.run, difference });
      } else {
        break;
      }
    }
    return found;
  }

  private async aspectsOf(execution: Execution): Promise<Aspects> {
    const [{ input, output }, error] = await Promise.all([
      this.history.storedEnds(execution),
      this.history.error(execution),
    ]);
    return { STATUS: inline(execution.status), INPUT: input, OUTPUT: output, ERROR: packError(error) };
  }
}
