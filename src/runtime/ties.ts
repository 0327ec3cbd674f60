import type { Store } from "../store/store.js";
import type { Limits } from "../values/limits.js";
import { type FollowUp, FollowUps } from "./follow-ups.js";
import type { History } from "./history/history.js";
import { describeFault, type Log } from "./log.js";
import type { Outside } from "./run/surroundings.js";
import type { Admissions } from "./services/admissions.js";
import type { Children } from "./services/children.js";
import type { Conversations } from "./services/conversations.js";
import type { Events } from "./services/events.js";
import { FailureReports } from "./services/failure-reports.js";
import type { Starter } from "./services/starter.js";
import type { Versions } from "./services/versions.js";
import type { Workflows } from "./services/workflows.js";
import type { Triggers } from "./triggers/triggers.js";

// What ties a stored execution to others: what it waits for, and what its queueing and its end set going.

export function outsideOf(services: () => { children: Children; events: Events }): Outside {
  return {
    startChild: (request, cancellation) => services().children.start(request, cancellation),
    planOf: (tenant, workflowId) => services().children.planOf(tenant, workflowId),
    mayHaveCome: (wait) => wait.kind !== "question",
    lookUp: async (tenant, wait) => {
      const { children, events } = services();
      if (wait.kind === "child") return children.findOutcome({ tenant, id: wait.executionId });
      return wait.kind === "event" ? events.find(tenant, wait.key) : undefined;
    },
    abandon(tenant, wait): void {
      if (wait.kind !== "child") return;
      const stopping = services().children.stop({ tenant, id: wait.executionId });
      // Should this fail, the parent's end stops the child.
      stopping.catch(() => {});
    },
  };
}

interface FollowUpParts {
  store: Store;
  workflows: Workflows;
  versions: Versions;
  history: History;
  starter: Starter;
  admissions: Admissions;
  conversations: Conversations;
  children: Children;
  triggers: Triggers;
  limits: Limits;
  log: Log;
}

export function createFollowUps(parts: FollowUpParts): FollowUps {
  const { store, workflows, versions, history, starter, admissions, conversations, children, triggers, log } = parts;
  const failures = new FailureReports(starter, history, versions, parts.limits, log);
  const advance: FollowUp = ({ tenant, workflowId, mode, conversationId: id }) =>
    id === null ? undefined : conversations.advance({ tenant, workflowId, mode, id });
  const admit: FollowUp = (execution) => admissions.follow(execution);
  // A higher limit lets more runs begin. Should this fail, the next end does.
  workflows.onPublication((workflow) => {
    if (workflow.latestVersion === 1) return;
    admissions
      .fillSlots(workflow, workflow.latestVersion)
      .catch((error: unknown) => log.warn(describeFault(error), "Queued runs could not be admitted yet."));
  });
  return new FollowUps(store.due, log, {
    queued: [advance, admit],
    ended: [
      advance,
      admit,
      (execution) => (execution.parent ? children.report(execution, execution.parent) : undefined),
      (execution) => children.stopAllOf(execution),
      (execution) => failures.report(execution),
      (execution) => triggers.telegram.reply(execution),
    ],
  });
}
