import { hasEnded } from "../../engine/records.js";
import type { Plan } from "../../graph/plan.js";
import type { ConversationRef, ConversationRow } from "../../store/conversations.js";
import type { Execution } from "../../store/executions.js";
import { isId } from "../../store/ids.js";
import type { Store } from "../../store/store.js";
import type { JsonObject } from "../../values/json.js";
import type { History } from "../history/history.js";
import type { Admissions } from "./admissions.js";
import { isConversationId } from "./starter.js";
import type { Versions } from "./versions.js";

export interface Conversation extends ConversationRef {
  /** As its last successful run left them. */
  variables: JsonObject;
  /** The execution whose turn it is. */
  currentId: string | null;
  updatedAt: Date;
}

export function pick(variables: JsonObject, names: string[]): JsonObject {
  return Object.fromEntries(Object.entries(variables).filter(([name]) => names.includes(name)));
}

/** Lets the runs of a conversation go one at a time, in order, and carries its variables from each to the next. */
export class Conversations {
  constructor(
    private readonly store: Store,
    private readonly admissions: Admissions,
    private readonly history: History,
    private readonly versions: Versions,
  ) {}

  async find(ref: ConversationRef): Promise<Conversation | undefined> {
    const row = isId(ref.workflowId) && isConversationId(ref.id) ? await this.store.conversations.find(ref) : undefined;
    if (row === undefined) return undefined;
    // A run's end is reported before its turn is passed on, so its variables may not be in the row yet.
    const current = await this.currentOf(row);
    const variables = JSON.parse((current && (await this.variablesAfter(current, row))) ?? row.variables) as JsonObject;
    return {
      ...ref,
      variables,
      currentId: current && !hasEnded(current.status) ? current.id : null,
      updatedAt: row.updatedAt,
    };
  }

  /**
   * Moves a conversation on as far as it goes. Any process may do so at any time: it is called after each queueing and
   * each end, and again if a crash came between.
   */
  async advance(ref: ConversationRef): Promise<void> {
    const { conversations } = this.store;
    let row = await conversations.findOrCreate(ref);
    for (;;) {
      const current = await this.currentOf(row);
      if (current && !hasEnded(current.status)) {
        if (current.status === "QUEUED") await this.admissions.openTurn(current);
        return;
      }
      const passed = await conversations.passTurn(row, current && (await this.variablesAfter(current, row)));
      if (passed?.current === null) return;
      row = passed ?? (await conversations.findOrCreate(ref));
    }
  }

  /** For the execution whose turn it is: the variables that it begins with. */
  async variablesFor(execution: Execution, plan: Plan): Promise<JsonObject | undefined> {
    const { tenant, workflowId, mode, conversationId: id } = execution;
    const names = plan.document.conversationVariables;
    if (id === null || names.length === 0) return undefined;
    const row = await this.store.conversations.find({ tenant, workflowId, mode, id });
    return row && pick(JSON.parse(row.variables) as JsonObject, names);
  }

  private async currentOf({ tenant, current }: ConversationRow): Promise<Execution | undefined> {
    return current === null ? undefined : this.store.executions.find({ tenant, id: current });
  }

  /** As JSON text; undefined where the execution changes none. */
  private async variablesAfter(execution: Execution, row: ConversationRow): Promise<string | undefined> {
    if (execution.status !== "SUCCEEDED") return undefined;
    const { conversationVariables } = (await this.versions.planOf(execution)).document;
    if (conversationVariables.length === 0) return undefined;
    const kept = pick(await this.history.variables(execution), conversationVariables);
    return JSON.stringify({ ...(JSON.parse(row.variables) as JsonObject), ...kept });
  }
}
