import type { Basis, Finished, Result } from "./records.js";
import type { Task } from "./scope.js";
import type { ExecutionIdentity } from "./state.js";

/** How a node run came out. */
export type Outcome = Result & Pick<Finished, "status" | "error" | "details" | "logs">;

/** What a node gives without running. */
export interface StandIn {
  origin: NonNullable<Finished["origin"]>;
  /** A function where it is too large to keep at hand. */
  outcome: Outcome | (() => Promise<Outcome>);
  /**
   * Set where others ran while the recorded run was in flight. Such runs end in this order, each when nothing else is
   * left to do, so that branches which race for a variable come out as they did.
   */
  order?: number;
}

/** When a node run evaluates expressions. A number is the end of that round of a container. */
export type Occasion = "began" | "entered" | number | "ended";

/** What `$now` and `$execution` gave. */
export interface Moment {
  at: number;
  identity: ExecutionIdentity;
}

/** Where one execution gets results from, other than by running nodes. */
export interface Past {
  standInFor(task: Task): StandIn | undefined;
  momentOf(task: Task, occasion: Occasion): Moment | undefined;
  /** For a task that runs: the idempotency key of the earlier run that it tries again. */
  keyOf(task: Task): string | undefined;
  /** For a task that runs: the earlier child execution on which its own child builds. */
  childBasisOf(task: Task): Pick<Basis, "kind" | "id"> | undefined;
}
