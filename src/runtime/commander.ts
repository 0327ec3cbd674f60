import { setTimeout as sleep } from "node:timers/promises";
import { StepgraphError } from "../errors/stepgraph-error.js";
import type { Holder } from "../store/claims.js";
import type { Execution, ExecutionStore } from "../store/executions.js";
import type { Ref } from "../store/ids.js";
import type { Limits } from "../values/limits.js";
import { now } from "./clock.js";
import { type Command, isFollowThrough, perform } from "./commands.js";
import { Fenced } from "./commit/group-commit.js";
import type { Residents } from "./residents.js";
import { Runner } from "./run/runner.js";
import type { Started } from "./services/starter.js";

const CONTENTION_MS = 20;
const MAX_PAUSE_MS = 1000;

/** An execution that takes no command for this long has an owner that cannot open it. */
const PATIENCE_MS = 30_000;

/** Has the instance that runs an execution carry a command out. False if it no longer runs it, and has not done so. */
export type Forward = (ref: Ref, holder: Holder, command: Command) => Promise<boolean>;

export function mayHaveHappened(): StepgraphError {
  const message =
    "The command's outcome is unknown: it may have been carried out. Read the execution before repeating it.";
  return new StepgraphError("UNAVAILABLE", message);
}

/**
 * Performs a command, and resolves with its commit; undefined if the execution had ended. `storedAs` is the id of a
 * stored command, which the same commit marks as done.
 */
export async function carryOut(
  runner: Runner,
  command: Command,
  limits: Limits,
  storedAs?: string,
): Promise<Execution | undefined> {
  const { state, journal } = runner;
  const hadEnded = state.ended !== undefined;
  let refusal: { error: unknown } | undefined;
  if (!hadEnded) {
    try {
      perform(runner, command, limits);
      if (storedAs !== undefined) journal.noteCommand(storedAs);
    } catch (error) {
      refusal = { error };
    }
    // Only a commit shows whether this runner is still the owner, so a refusal or a command without effect waits too.
    journal.touch();
  }
  runner.drive();
  const execution = await journal.flushed();
  if (refusal) throw refusal.error;
  return hadEnded ? undefined : execution;
}

/** Brings commands to executions, wherever those are running or were left. */
export class Commander {
  constructor(
    private readonly residents: Residents,
    private readonly executions: ExecutionStore,
    private readonly forward: Forward,
    private readonly limits: Limits,
  ) {}

  get isClosed(): boolean {
    return this.residents.isClosed;
  }

  runsHere(ref: Ref): boolean {
    return this.residents.find(ref) !== undefined;
  }

  /** Resolves once the command is committed. Undefined if the execution has ended or doesn't exist. */
  async send(ref: Ref, command: Command): Promise<Started | undefined> {
    let firstMissAt: number | undefined;
    for (;;) {
      this.residents.assertAvailable(isFollowThrough(command));
      const found = await this.residents.acquire(ref);
      if (found === undefined) return undefined;
      if (found instanceof Runner) {
        if (found.isClosed) continue;
        try {
          const execution = await carryOut(found, command, this.limits);
          return execution && { execution, isNew: true };
        } catch (error) {
          if (!(error instanceof Fenced)) throw error;
          if (error.isUncertain && !isFollowThrough(command)) throw mayHaveHappened();
        }
      } else if (await this.forward(ref, found, command)) {
        return { execution: (await this.executions.find(ref)) as Execution, isNew: false };
      }
      firstMissAt ??= now();
      const triedMs = now() - firstMissAt;
      if (triedMs > PATIENCE_MS) {
        throw new StepgraphError("UNAVAILABLE", "No instance could take the command; try again in a moment.");
      }
      // Two processes that keep claiming in step would fence each other for ever.
      await sleep(Math.random() * Math.min(CONTENTION_MS + triedMs / 4, MAX_PAUSE_MS));
    }
  }
}
