import type { GraphiQLOptions } from "graphql-yoga";

const DEFAULT_QUERY = `# Put your key in place of KEY under "Headers", below, and press the play button.
# The server printed where its key is when it started. The page does not store it.

query Workflows {
  workflows(first: 10) {
    nodes {
      id
      name
      latest {
        inputs { name dataType required }
      }
    }
  }
}

# For this one, put a workflow's id under "Variables": { "workflowId": "…", "input": {} }
mutation Run($workflowId: ID!, $input: JSON) {
  startExecution(input: { workflowId: $workflowId, input: $input, mode: MANUAL, waitMs: 10000 }) {
    id
    status
    output
    error { code message nodeId }
    nodeRuns {
      nodes { nodeId status output }
    }
  }
}
`;

const HEADERS = JSON.stringify({ Authorization: "Bearer KEY" }, null, 2);

export const GRAPHIQL_OPTIONS: GraphiQLOptions = {
  title: "Stepgraph",
  defaultQuery: DEFAULT_QUERY,
  defaultHeaders: HEADERS,
  defaultEditorToolsVisibility: "headers",
  shouldPersistHeaders: false,
  subscriptionsProtocol: "GRAPHQL_SSE",
  retry: 0,
};

/** One page that needs no network. Its 9 MB of script are loaded when it is first asked for. */
export async function renderGraphiQL(options: GraphiQLOptions): Promise<string> {
  const offline = await import("@graphql-yoga/render-graphiql");
  return offline.renderGraphiQL(options);
}
