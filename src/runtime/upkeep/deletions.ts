import { setTimeout as sleep } from "node:timers/promises";
import { notFound, StepgraphError } from "../../errors/stepgraph-error.js";
import { type DeletionStore, OVERTAKEN, type Verdict } from "../../store/deletions.js";
import type { Hold } from "../../store/holds.js";
import type { Ref } from "../../store/ids.js";
import { type Hub, TRIGGERS } from "../hub.js";
import type { Executions } from "../services/executions.js";
import type { Workflows } from "../services/workflows.js";
import type { Sweeper } from "./sweeper.js";

const REASONS: Record<Hold, string> = {
  UNFINISHED: "has not ended. Stop it, or wait for its end.",
  FOLLOW_UP: "has ended, but what follows its end is not done yet. Try again in a moment.",
  PARENT: "is a sub-workflow of a run that has not ended. Stop that one, or wait for its end.",
  CHILD: "has a sub-workflow that has not ended. Try again once it has.",
  BASIS: "is the basis of an unfinished retry, or of a manual run or debug session. Delete that one first.",
  PARENT_BASIS: "is a sub-workflow of a run that is being retried or replayed. Wait for the end of that.",
};

/** These holds pass by themselves, mostly within milliseconds of an end. */
const BRIEF_HOLDS: Hold[] = ["FOLLOW_UP", "CHILD"];
const PAUSES_MS = [10, 20, 50, 100, 300, 500, 1000];

type Obstacle = Verdict | typeof OVERTAKEN | undefined;

export interface DeletionParts {
  store: DeletionStore;
  sweeper: Sweeper;
  workflows: Workflows;
  executions: Executions;
  hub: Hub;
}

/** Deletes what a caller names, unless something still needs it. */
export class Deletions {
  constructor(private readonly parts: DeletionParts) {}

  async deleteExecution(ref: Ref): Promise<void> {
    const { store, executions } = this.parts;
    const { tenant, id, workflowId } = await executions.get(ref);
    await this.persist("The execution", async () => {
      const verdicts = await store.deleteExecutions({ tenant, id: workflowId }, [id]);
      if (verdicts === OVERTAKEN) return verdicts;
      if (verdicts.length === 0) throw notFound("execution", id);
      return verdicts[0];
    });
    await this.parts.sweeper.sweep();
  }

  /** With its versions and executions. */
  async deleteWorkflow(ref: Ref): Promise<void> {
    const { store, workflows, hub, sweeper } = this.parts;
    await workflows.get(ref);
    await this.persist("The workflow's execution", () => store.deleteWorkflow(ref));
    hub.announce(TRIGGERS);
    await sweeper.sweep();
  }

  private async persist(subject: string, attempt: () => Promise<Obstacle>): Promise<void> {
    for (let tries = 0; ; tries++) {
      const obstacle = await attempt();
      const pause = PAUSES_MS[tries];
      if (obstacle !== OVERTAKEN) {
        if (!obstacle?.hold) return;
        if (pause === undefined || !BRIEF_HOLDS.includes(obstacle.hold)) {
          throw new StepgraphError("CONFLICT", `${subject} ${obstacle.id} ${REASONS[obstacle.hold]}`);
        }
      } else if (pause === undefined) {
        throw new StepgraphError("CONFLICT", "Runs of the workflow keep starting. Archive it first, or try again.");
      }
      await sleep(pause);
    }
  }
}
