import type { DocumentNode } from "../../graph/document.js";
import type { Json, JsonObject } from "../../values/json.js";
import type { Moment, Occasion } from "../past.js";
import type { Finished, Iteration } from "../records.js";

/** How a recorded run ended. */
export interface Ending {
  status: Finished["status"];
  ports: string[] | undefined;
  /** The code of its error. */
  code: string | undefined;
  /** Whether it failed only after the node had given its result: in its declared outputs, or on an edge. */
  failedAfterwards: boolean;
  isPinned: boolean;
  /** A function where its values are too large to keep at hand. */
  record: Finished | (() => Promise<Finished>);
}

/** The child execution that a run started. Whoever has the store at hand adds its workflow and version. */
export interface RecordedChild {
  id: string;
  /** The id or key by which the run named its workflow. */
  named?: string;
  workflowId?: string;
  version?: number;
}

/** One node run of an earlier execution. */
export interface Recording {
  nodeId: string;
  iteration: Iteration;
  /** The execution that shows it. */
  executionId: string;
  shape: string;
  reads: string;
  /** The declared outputs that its output was converted to. */
  outputs: DocumentNode["outputs"];
  idempotencyKey: string;
  /** What `$now` and `$execution` were, on the occasions on which it reads them. */
  moments: Map<Occasion, Moment> | undefined;
  /** `$vars` as it began; only kept for a first round, where a session may begin. */
  variables: JsonObject | undefined;
  child: RecordedChild | undefined;
  /** Whether a person gave its result. */
  wasAsked: boolean;
  /** Undefined if it had not ended. */
  ending: Ending | undefined;
  /** Where its last record is in that execution's journal. */
  position: number;
  /** Its place among the runs that ended while others were under way; undefined if it ended at once. */
  order: number | undefined;
}

/** What else a later execution may take from the recorded one. */
export interface Summary {
  input: Json;
  trigger: Json;
  /** The variables that it began with, beyond those of its document. */
  takenOver: JsonObject | undefined;
  /** `$vars` as it left them. */
  variables: JsonObject;
  /** For a debug session, the place just before its last step. */
  lastStep: { position: number; seq: number } | undefined;
  /** The nodes that its branches led past, in their first round. */
  passedBy: ReadonlySet<string>;
  destinationId: string | undefined;
  entryId: string | undefined;
}

export function keyOf(nodeId: string, iteration: Iteration): string {
  return iteration.length === 0 ? `/${nodeId}` : `${iteration.join()}/${nodeId}`;
}

/** The last run at each node and round, of an execution and those that it builds on. It never changes. */
export class Recordings {
  constructor(
    private readonly runs: ReadonlyMap<string, Recording>,
    /** Above every `order` in it. */
    readonly nextOrder: number,
    readonly summary: Summary,
  ) {}

  get size(): number {
    return this.runs.size;
  }

  find(nodeId: string, iteration: Iteration): Recording | undefined {
    return this.runs.get(keyOf(nodeId, iteration));
  }

  entries(): IterableIterator<[string, Recording]> {
    return this.runs.entries();
  }

  all(): IterableIterator<Recording> {
    return this.runs.values();
  }

  /** After a step back: the people who answered in the part that was undone are asked again. */
  withoutAnswersAfter(executionId: string, position: number): Recordings {
    const isUndone = (run: Recording): boolean =>
      run.wasAsked && run.executionId === executionId && run.position > position;
    const kept = [...this.runs].filter(([, run]) => !isUndone(run));
    return kept.length === this.size ? this : new Recordings(new Map(kept), this.nextOrder, this.summary);
  }
}
