import type { GraphQLSchema } from "graphql";
import { requireScope, type Scope } from "../runtime/access/caller.js";
import type { Context } from "./context.js";
import { type AnyOf, enforce, OPEN, type Rule, type Rules } from "./enforce-access.js";

const READ: AnyOf = ["READ"];
const WRITE: AnyOf = ["WRITE"];
const EXECUTE: AnyOf = ["EXECUTE"];
const ANSWER: AnyOf = ["ANSWER"];
const DEBUG: AnyOf = ["DEBUG"];
const ADMIN: AnyOf = ["ADMIN"];
const READ_OR_WRITE: AnyOf = ["READ", "WRITE"];
const READ_OR_DEBUG: AnyOf = ["READ", "DEBUG"];
const WRITE_OR_ADMIN: AnyOf = ["WRITE", "ADMIN"];
const EXECUTE_OR_DEBUG: AnyOf = ["EXECUTE", "DEBUG"];

/** What the other routes need. A file is an input, an answer or a document on its way in, and a result on its way out. */
export const ROUTE_SCOPES = {
  upload: ["WRITE", "EXECUTE", "ANSWER", "DEBUG"],
  download: ["READ", "EXECUTE", "DEBUG"],
  mcp: EXECUTE,
} satisfies Record<string, readonly Scope[]>;

function requireForMode({ caller }: Context, mode: string): void {
  requireScope(caller, mode === "PRODUCTION" ? EXECUTE : DEBUG, `A ${mode} run`);
}

/** Or EXECUTE alone would run a draft, or a version that was withdrawn. */
async function requireForVersion({ runtime, caller }: Context, workflowId: string, version: number): Promise<void> {
  if (caller.scopes.includes("DEBUG")) return;
  const { publishedVersion } = await runtime.workflows.getByIdOrKey(caller.tenant, workflowId);
  if (version !== publishedVersion) requireScope(caller, DEBUG, "Running a version that is not the published one");
}

const STARTING: Rule<{ input: { workflowId: string; mode?: string | null; version?: number | null } }> = {
  anyOf: EXECUTE_OR_DEBUG,
  check({ input: { workflowId, mode, version } }, context): Promise<void> | undefined {
    requireForMode(context, mode ?? "PRODUCTION");
    return typeof version === "number" ? requireForVersion(context, workflowId, version) : undefined;
  },
};

const RETRYING: Rule<{ input: { executionId: string; version?: number | null } }> = {
  anyOf: EXECUTE_OR_DEBUG,
  async check({ input: { executionId: id, version } }, context): Promise<void> {
    const execution = await context.runtime.executions.get({ tenant: context.caller.tenant, id });
    requireForMode(context, execution.mode);
    if (typeof version !== "number" || version === execution.version) return;
    await requireForVersion(context, execution.workflowId, version);
  },
};

const STOPPING: Rule<{ id: string }> = {
  anyOf: EXECUTE_OR_DEBUG,
  async check({ id }, context): Promise<void> {
    const { runtime, caller } = context;
    if (EXECUTE_OR_DEBUG.every((scope) => caller.scopes.includes(scope))) return;
    requireForMode(context, (await runtime.executions.get({ tenant: caller.tenant, id })).mode);
  },
};

/**
 * Who may select what. A root field without a rule is refused to all, and a rule without a field is ignored.
 *
 * Below the root, the rules keep a mutation's result from leading to the rest of the tenant. `*` covers the fields
 * that a type doesn't name, so a new one is closed until it is opened here.
 */
export const ACCESS_RULES: Rules = {
  Query: {
    _entities: READ,
    _service: READ,
    apiKeys: ADMIN,
    auditEntries: ADMIN,
    compareExecutions: READ,
    conversation: READ,
    debugSession: READ_OR_DEBUG,
    execution: READ,
    executions: READ,
    exportExecution: READ,
    expressionScope: DEBUG,
    forecastExecution: DEBUG,
    forecastRetry: READ,
    interactions: READ,
    knowledgeBase: READ,
    knowledgeBases: READ,
    // An author needs their names, and a provider's plain headers are not for every reader.
    modelProviders: WRITE_OR_ADMIN,
    nodeTypes: READ_OR_WRITE,
    previewExpression: DEBUG,
    searchKnowledge: READ,
    secrets: WRITE_OR_ADMIN,
    validateWorkflow: READ_OR_WRITE,
    // Its URL starts a MANUAL run.
    webhookTest: DEBUG,
    workflow: READ,
    workflows: READ,
  },
  Mutation: {
    archiveWorkflow: WRITE,
    cancelWebhookTest: DEBUG,
    continueDebugSession: DEBUG,
    createApiKey: ADMIN,
    createKnowledgeBase: WRITE,
    createWorkflow: WRITE,
    deleteExecution: WRITE,
    deleteKnowledgeBase: WRITE,
    deleteKnowledgeDocument: WRITE,
    deleteModelProvider: ADMIN,
    deleteSecret: ADMIN,
    deleteWorkflow: WRITE,
    openWebhookTest: DEBUG,
    pauseDebugSession: DEBUG,
    pinNodeData: DEBUG,
    publishWorkflow: WRITE,
    putKnowledgeDocument: WRITE,
    reindexKnowledgeBase: WRITE,
    replaceWebhookUrl: WRITE,
    resumeExecution: ANSWER,
    retryExecution: RETRYING,
    retryKnowledgeDocuments: WRITE,
    revokeApiKey: ADMIN,
    // Like an answer, it decides how the runs of others go on.
    sendEvent: ANSWER,
    setDebugBreakpoints: DEBUG,
    setDebugVariable: DEBUG,
    setModelProvider: ADMIN,
    setSecret: ADMIN,
    setWorkflowKey: WRITE,
    startDebugSession: DEBUG,
    startExecution: STARTING,
    stepBackDebugSession: DEBUG,
    stepDebugSession: DEBUG,
    stopDebugSession: DEBUG,
    stopExecution: STOPPING,
    unarchiveWorkflow: WRITE,
    unpinNodeData: DEBUG,
    unpublishWorkflow: WRITE,
    updateKnowledgeBase: WRITE,
    updateWorkflow: WRITE,
  },
  Subscription: {
    debugSessionChanged: READ_OR_DEBUG,
    executionChanges: READ,
    executionEvents: READ,
    nodeExecuteAfter: READ,
    replyDeltas: ["READ", "EXECUTE"],
  },
  Execution: {
    "*": READ,
    conversationId: OPEN,
    error: OPEN,
    finishedAt: OPEN,
    id: OPEN,
    interactions: OPEN,
    labels: OPEN,
    lastSeq: OPEN,
    mode: OPEN,
    output: OPEN,
    startedAt: OPEN,
    status: OPEN,
    edgeStates: READ_OR_DEBUG,
    input: READ_OR_DEBUG,
    nodeRuns: READ_OR_DEBUG,
    trigger: READ_OR_DEBUG,
    usage: READ_OR_DEBUG,
    variables: READ_OR_DEBUG,
    version: READ_OR_DEBUG,
  },
  ExecutionInteraction: { execution: READ_OR_DEBUG },
  WorkflowKnowledgeBase: { document: READ, documents: READ },
  Workflow: {
    "*": READ_OR_WRITE,
    id: OPEN,
    name: OPEN,
    executions: READ,
    pinnedData: READ_OR_DEBUG,
    pins: READ_OR_DEBUG,
    webhookUrl: WRITE,
  },
  WorkflowSchedule: { lastExecution: READ },
};

/** The fields that need ADMIN, as `Mutation.createApiKey`. */
export const ADMINISTRATIVE_FIELDS: ReadonlySet<string> = new Set(
  Object.entries(ACCESS_RULES).flatMap(([type, fields]) =>
    Object.keys(fields).flatMap((field) => (fields[field] === ADMIN ? [`${type}.${field}`] : [])),
  ),
);

/** Puts the rules before the schema's resolvers, in place. Call it once, when the schema has all its fields. */
export function applyAccessRules(schema: GraphQLSchema): GraphQLSchema {
  enforce(ACCESS_RULES, schema);
  return schema;
}
