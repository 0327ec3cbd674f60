/** What the first tenant has. Its base, secret, provider, conversation and event are all named `mine`. */
export interface Belongings {
  workflow: string;
  /** Waits for an answer, and for an event. */
  run: string;
  question: string;
  ended: string;
  session: string;
  hookTest: string;
  key: string;
}

/** A root field's arguments and selection, and what another tenant gets: a value, or an error's code. */
export type Case = [rest: string, outcome: unknown];

const NOT_FOUND = "NOT_FOUND";
const NONE = { nodes: [] };
const DOCUMENT = `{ name: "Theirs", nodes: [{ id: "start", type: "start" }, { id: "end", type: "end" }],
  edges: [{ source: "start", target: "end" }] }`;

/** For a field that names nothing stored: it succeeds, and the walk checks that nothing leaks or changes. */
export const HARMLESS = Symbol("harmless");

/** In the order in which they run. What destroys comes last, since the owner runs them too. */
export function casesFor(ids: Belongings): Record<"query" | "subscription" | "mutation", Record<string, Case>> {
  const quoted = Object.fromEntries(Object.entries(ids).map(([name, id]) => [name, JSON.stringify(id)]));
  const { workflow, run, question, ended, session, hookTest, key } = quoted;
  const entities = `[{ __typename: "Workflow", id: ${workflow} }, { __typename: "Execution", id: ${run} },
    { __typename: "DebugSession", id: ${session} }]`;
  return {
    query: {
      _entities: [`(representations: ${entities}) { __typename }`, [null, null, null]],
      _service: ["{ __typename }", HARMLESS],
      apiKeys: ['(tenant: "first") { nodes { id } }', "FORBIDDEN"],
      auditEntries: ["{ nodes { id } }", NONE],
      compareExecutions: [`(a: ${run}, b: ${ended}) { left { id } }`, NOT_FOUND],
      conversation: [`(workflowId: ${workflow}, conversationId: "mine") { variables }`, null],
      debugSession: [`(id: ${session}) { id }`, null],
      execution: [`(id: ${run}) { id }`, null],
      executions: [`(workflowId: ${workflow}) { nodes { id } }`, NONE],
      exportExecution: [`(id: ${ended})`, NOT_FOUND],
      expressionScope: [`(executionId: ${run}, nodeId: "q") { total }`, NOT_FOUND],
      forecastExecution: [`(workflowId: ${workflow}) { version }`, NOT_FOUND],
      forecastRetry: [`(executionId: ${ended}) { version }`, NOT_FOUND],
      interactions: ["{ nodes { id } }", NONE],
      knowledgeBase: ['(name: "mine") { id }', null],
      knowledgeBases: ["{ nodes { id } }", NONE],
      modelProviders: ["{ name }", []],
      nodeTypes: ["{ name }", HARMLESS],
      previewExpression: [`(executionId: ${run}, nodeId: "q", template: "{{ start }}") { value }`, NOT_FOUND],
      searchKnowledge: ['(input: { bases: ["mine"], query: "private" }) { text }', NOT_FOUND],
      secrets: ["{ name }", []],
      validateWorkflow: [`(document: ${DOCUMENT}) { code }`, HARMLESS],
      webhookTest: [`(id: ${hookTest}) { url }`, null],
      workflow: [`(id: ${workflow}) { id }`, null],
      workflows: ["{ nodes { id } }", NONE],
    },
    subscription: {
      debugSessionChanged: [`(id: ${session}) { id }`, NOT_FOUND],
      executionChanges: [`(workflowId: ${workflow}) { kind }`, NOT_FOUND],
      executionEvents: [`(executionId: ${ended}) { seq }`, NOT_FOUND],
      nodeExecuteAfter: [`(workflowId: ${workflow}) { seq }`, NOT_FOUND],
      replyDeltas: [`(executionId: ${ended}) { seq }`, NOT_FOUND],
    },
    mutation: {
      createApiKey: ['(input: { tenant: "first", scopes: [READ] }) { id }', "FORBIDDEN"],
      createWorkflow: [`(input: { document: ${DOCUMENT} }) { workflow { id } }`, HARMLESS],
      startExecution: [`(input: { workflowId: ${workflow} }) { id }`, NOT_FOUND],
      retryExecution: [`(input: { executionId: ${ended} }) { id }`, NOT_FOUND],
      resumeExecution: [
        `(input: { executionId: ${run}, interactionId: ${question}, answer: { value: "a" } }) { id }`,
        NOT_FOUND,
      ],
      sendEvent: ['(key: "mine")', HARMLESS],
      stopExecution: [`(id: ${run}) { id }`, NOT_FOUND],
      startDebugSession: [`(input: { workflowId: ${workflow} }) { id }`, NOT_FOUND],
      setDebugBreakpoints: [`(id: ${session}, breakpoints: []) { id }`, NOT_FOUND],
      setDebugVariable: [`(id: ${session}, name: "x", value: 1) { id }`, NOT_FOUND],
      stepDebugSession: [`(id: ${session}, waitMs: 0) { id }`, NOT_FOUND],
      stepBackDebugSession: [`(id: ${session}) { id }`, NOT_FOUND],
      continueDebugSession: [`(id: ${session}, waitMs: 0) { id }`, NOT_FOUND],
      pauseDebugSession: [`(id: ${session}, waitMs: 0) { id }`, NOT_FOUND],
      stopDebugSession: [`(id: ${session}) { id }`, NOT_FOUND],
      pinNodeData: [`(input: { workflowId: ${workflow}, nodeId: "event", output: 2 }) { id }`, NOT_FOUND],
      unpinNodeData: [`(workflowId: ${workflow}, nodeId: "event") { id }`, NOT_FOUND],
      openWebhookTest: [`(input: { workflowId: ${workflow} }) { url }`, NOT_FOUND],
      cancelWebhookTest: [`(id: ${hookTest}) { id }`, NOT_FOUND],
      replaceWebhookUrl: [`(id: ${workflow}) { webhookUrl }`, NOT_FOUND],
      setWorkflowKey: [`(id: ${workflow}, key: "theirs") { id }`, NOT_FOUND],
      updateWorkflow: [`(input: { id: ${workflow}, document: ${DOCUMENT} }) { workflow { id } }`, NOT_FOUND],
      publishWorkflow: [`(input: { id: ${workflow} }) { workflow { id } }`, NOT_FOUND],
      unpublishWorkflow: [`(id: ${workflow}) { id }`, NOT_FOUND],
      updateKnowledgeBase: ['(name: "mine", input: { description: "Theirs" }) { id }', NOT_FOUND],
      putKnowledgeDocument: ['(input: { base: "mine", key: "theirs", text: "Theirs" }) { id }', NOT_FOUND],
      reindexKnowledgeBase: ['(name: "mine") { id }', NOT_FOUND],
      retryKnowledgeDocuments: ['(base: "mine")', NOT_FOUND],
      deleteKnowledgeDocument: ['(base: "mine", key: "mine")', NOT_FOUND],
      deleteKnowledgeBase: ['(name: "mine")', false],
      createKnowledgeBase: ['(input: { name: "mine" }) { id }', HARMLESS],
      deleteModelProvider: ['(name: "mine")', false],
      setModelProvider: ['(input: { name: "mine", kind: GOOGLE }) { kind }', HARMLESS],
      deleteSecret: ['(name: "mine")', false],
      setSecret: ['(name: "mine", value: "the-other-tenants")', HARMLESS],
      revokeApiKey: [`(id: ${key})`, NOT_FOUND],
      deleteExecution: [`(id: ${ended})`, NOT_FOUND],
      archiveWorkflow: [`(id: ${workflow}) { id }`, NOT_FOUND],
      unarchiveWorkflow: [`(id: ${workflow}) { id }`, NOT_FOUND],
      deleteWorkflow: [`(id: ${workflow})`, NOT_FOUND],
    },
  };
}
