import type { Database } from "./database.js";
import { DebugSessionStore } from "./debug-sessions.js";
import { ExecutionStore } from "./executions.js";
import { newId } from "./ids.js";
import { CommitStatement } from "./journal/commit.js";
import { JournalReader } from "./journal/reader.js";
import { Unpacker } from "./journal/unpacker.js";
import { SecretStore } from "./secrets.js";
import { WorkflowStore } from "./workflows.js";

/** Every query, by subject, as one instance of Stepgraph makes them. */
export interface Store {
  workflows: WorkflowStore;
  executions: ExecutionStore;
  debugSessions: DebugSessionStore;
  secrets: SecretStore;
  commit: CommitStatement;
  journal: JournalReader;
  values: Unpacker;
}

export function createStore(database: Database): Store {
  const instance = newId();
  return {
    workflows: new WorkflowStore(database),
    executions: new ExecutionStore(database, instance),
    debugSessions: new DebugSessionStore(database),
    secrets: new SecretStore(database),
    commit: new CommitStatement(database, instance),
    journal: new JournalReader(database),
    values: new Unpacker(database),
  };
}
