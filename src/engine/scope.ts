import type { RoundsSummary } from "../graph/container.js";
import type { Body, PlanNode } from "../graph/plan.js";
import type { Wait } from "../graph/wait.js";
import type { Json, JsonObject } from "../values/json.js";
import type { Address, Entered, ExecutionFailure, Iteration, Result } from "./records.js";

/** An edge is WAITING, ACTIVE, or skipped for one of five causes. Of several causes, the highest counts. */
export const Signal = {
  waiting: 0,
  active: 1,
  notRun: 2,
  notTaken: 3,
  handledFailure: 4,
  ended: 5,
  fatalFailure: 6,
} as const;

export type Signal = (typeof Signal)[keyof typeof Signal];

export type Phase =
  /** A debug session has yet to let it run. */
  | "held"
  /** It has side effects, and `maxConcurrency` others are in flight. */
  | "queued"
  | "ready"
  | "running"
  /** For a timer, or something outside. */
  | "waiting"
  /** A container whose rounds are under way. */
  | "open"
  /** A container whose last round has ended. */
  | "closing"
  | "skipping"
  | "stopping"
  | "done";

/** A node in one scope, from the moment that it is decided. */
export class Task {
  /** `done` only until the scheduler gives it its first phase. */
  phase: Phase = "done";
  /** Why it is skipped. */
  cause: Signal = Signal.active;
  /** The `seq` of its `began`; 0 until then. */
  run = 0;
  startedAt = 0;
  attempts = 0;
  /** Attempts that failed. One cut off by a crash isn't held against the node. */
  failures = 0;
  holdsSlot = false;
  /** A debug session has let it run, so nothing holds it any more. */
  isReleased = false;
  /** Set where it tries an earlier execution's run again, under that one's idempotency key. */
  key: string | undefined;
  /** `$vars` as it began, so that every attempt sends the same request. */
  variables: JsonObject | undefined;
  input: Json = null;
  logs: string[] | undefined;
  /** When its wait is over; undefined if only something outside can end it. */
  wakeAt: number | undefined;
  wait: Wait | undefined;
  /** The time that its rate limit set aside for its next call. */
  turn: number | undefined;
  loop: Loop | undefined;
  /** What a sleeping node will give. */
  result: Result | undefined;
  /** Its value in expressions. */
  output: Json = null;
  /** It succeeded, or `onError` gave a value in its place. */
  gaveOutput = false;

  constructor(
    readonly scope: Scope,
    readonly node: PlanNode,
  ) {}
}

export function addressOf({ node, scope }: Task): Address {
  return { node: node.index, iteration: scope.iteration };
}

/** What the nodes of one round know of it. */
export interface Round {
  loop: Loop;
  index: number;
  item: Json;
  state: Json;
}

/** The progress of a container. A round that has ended leaves only its result here. */
export class Loop {
  readonly open = new Map<number, Scope>();
  /** The number of rounds opened so far. */
  opened = 0;
  /** False after a `break`, or once the condition fails. */
  more: boolean;
  state: Json;
  /** By round. */
  results: Json[] = [];
  /** Of the results and errors, as JSON. */
  size = 0;
  errors: RoundsSummary["errors"] = [];
  failure: ExecutionFailure | undefined;

  constructor(
    readonly task: Task,
    readonly entered: Entered,
  ) {
    this.more = entered.more;
    this.state = entered.state;
  }
}

/** One pass through a body: the top level, or one round of a container. */
export class Scope {
  /** A round is `settled` from when its last node finishes until its result is recorded. */
  phase: "open" | "settled" | "done" = "open";
  /** By node slot; undefined until the node is decided. */
  readonly tasks: (Task | undefined)[];
  /** By node slot: how many of its incoming edges are no longer WAITING. */
  readonly arrived: number[];
  /** By edge slot. */
  readonly signals: Signal[];
  /** The nodes that have not finished. */
  remaining: number;
  /** Nothing new starts here. */
  halted = false;
  /** The first failure that nothing handled. */
  failure: ExecutionFailure | undefined;
  /** By node slot: the text so far of the unfinished nodes that stream. */
  streamed: Record<number, { attempt: number; text: string } | undefined> | undefined;

  constructor(
    readonly body: Body,
    readonly iteration: Iteration,
    /** Undefined at the top level. */
    readonly round?: Round,
  ) {
    this.tasks = new Array<Task | undefined>(body.nodes.length).fill(undefined);
    this.arrived = new Array<number>(body.nodes.length).fill(0);
    this.signals = new Array<Signal>(body.edges.length).fill(Signal.waiting);
    this.remaining = body.nodes.length;
  }
}
