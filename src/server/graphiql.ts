import type { GraphiQLOptions } from "graphql-yoga";

const DEFAULT_QUERY = `# 1. Under "Headers", below, replace KEY with your
#    key. The server printed where to find it.
# 2. Press the play button. For completion and docs,
#    press the round arrows at the bottom left.

query Workflows {
  workflows(first: 10) {
    nodes {
      id
      name
      latest { inputs { name dataType required } }
    }
  }
}

# Under "Variables": { "id": "…", "input": { … } }
mutation Run($id: ID!, $input: JSON) {
  startExecution(
    input: { workflowId: $id, input: $input, waitMs: 9000 }
  ) {
    id
    status
    output
    error { code message nodeId }
    nodeRuns { nodes { nodeId status output } }
  }
}
`;

const HEADERS = JSON.stringify({ Authorization: "Bearer KEY" }, null, 2);

export const GRAPHIQL_OPTIONS: GraphiQLOptions = {
  title: "Stepgraph",
  defaultQuery: DEFAULT_QUERY,
  defaultHeaders: HEADERS,
  defaultEditorToolsVisibility: "headers",
  // Or the key would stay in the browser's storage.
  shouldPersistHeaders: false,
};

/** One page that needs no network. Its 9 MB of script are loaded when it is first asked for. */
export async function renderGraphiQL(options: GraphiQLOptions): Promise<string> {
  const offline = await import("@graphql-yoga/render-graphiql");
  return offline.renderGraphiQL(options);
}
