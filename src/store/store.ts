import { ApiKeyStore } from "./api-keys.js";
import { AuditStore } from "./audit.js";
import { BasisStore } from "./bases.js";
import { ClaimStore } from "./claims.js";
import { CommandStore } from "./commands.js";
import { ConversationStore } from "./conversations.js";
import type { Database } from "./database.js";
import { DebugSessionStore } from "./debug-sessions.js";
import { DueStore } from "./due.js";
import { EventStore } from "./events.js";
import { ExecutionStore } from "./executions.js";
import { FileStore } from "./files.js";
import { GateStore } from "./gates.js";
import { newId } from "./ids.js";
import { CheckpointStore } from "./journal/checkpoints.js";
import { CommitStatement } from "./journal/commit.js";
import { JournalReader } from "./journal/reader.js";
import { Unpacker } from "./journal/unpacker.js";
import { PinStore } from "./pins.js";
import { RateLimitStore } from "./rate-limits.js";
import { ScheduleStore } from "./schedules.js";
import { SecretStore } from "./secrets.js";
import { TelegramMarkStore } from "./telegram-marks.js";
import { WaitStore } from "./waits.js";
import { WebhookTestStore } from "./webhook-tests.js";
import { WorkflowStore } from "./workflows.js";

/** Every query, by subject, as one instance of Stepgraph makes them. */
export interface Store {
  /** Names this process as the owner of executions. */
  instance: string;
  apiKeys: ApiKeyStore;
  audit: AuditStore;
  claims: ClaimStore;
  due: DueStore;
  gates: GateStore;
  commands: CommandStore;
  workflows: WorkflowStore;
  executions: ExecutionStore;
  bases: BasisStore;
  debugSessions: DebugSessionStore;
  pins: PinStore;
  secrets: SecretStore;
  waits: WaitStore;
  events: EventStore;
  conversations: ConversationStore;
  checkpoints: CheckpointStore;
  files: FileStore;
  rateLimits: RateLimitStore;
  schedules: ScheduleStore;
  webhookTests: WebhookTestStore;
  telegramMarks: TelegramMarkStore;
  commit: CommitStatement;
  journal: JournalReader;
  values: Unpacker;
}

/** `isShared` tells that other processes may be running executions of this database. */
export function createStore(database: Database, isShared = false): Store {
  const instance = newId();
  return {
    instance,
    apiKeys: new ApiKeyStore(database),
    audit: new AuditStore(database),
    claims: new ClaimStore(database, instance, isShared),
    due: new DueStore(database),
    gates: new GateStore(database),
    commands: new CommandStore(database, instance),
    workflows: new WorkflowStore(database),
    executions: new ExecutionStore(database),
    bases: new BasisStore(database),
    debugSessions: new DebugSessionStore(database),
    pins: new PinStore(database),
    secrets: new SecretStore(database),
    waits: new WaitStore(database),
    events: new EventStore(database),
    conversations: new ConversationStore(database),
    checkpoints: new CheckpointStore(database),
    files: new FileStore(database),
    rateLimits: new RateLimitStore(database),
    schedules: new ScheduleStore(database),
    webhookTests: new WebhookTestStore(database),
    telegramMarks: new TelegramMarkStore(database),
    commit: new CommitStatement(database, instance),
    journal: new JournalReader(database),
    values: new Unpacker(database),
  };
}
