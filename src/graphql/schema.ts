import { type GraphQLSchema, printSchema } from "graphql";
import { applyAccessRules } from "./access.js";
import { builder } from "./builder.js";
import "./api-key.js";
import { auditMutations } from "./audit.js";
import "./comparison.js";
import "./conversation.js";
import "./debug-mutations.js";
import "./debug-session.js";
import "./pin.js";
import "./diagnostic.js";
import "./execution.js";
import "./execution-changes.js";
import "./execution-links.js";
import "./execution-mutations.js";
import { subgraphTextOf } from "./federation.js";
import { clientSchemaOf } from "./federation-sdl.js";
import "./forecast.js";
import "./knowledge.js";
import "./life-cycle.js";
import "./model-provider.js";
import "./node-type.js";
import "./preview.js";
import "./recording.js";
import "./scalars.js";
import "./secret.js";
import "./subscriptions.js";
import "./trigger.js";
import "./usage.js";
import "./workflow.js";
import { acceptWorkflowKeys } from "./workflow-keys.js";
import "./workflow-mutations.js";

builder.queryType({ description: "Reads workflows, executions and what this server can run." });
builder.mutationType({ description: "Saves, runs and steps workflows. Nothing is answered before it is stored." });
builder.subscriptionType({ description: "Follows executions, over server-sent events or a graphql-ws socket." });

/** Its resolvers expect a `Context`. Sorting would build every type a second time, so it is left to printing. */
export const schema: GraphQLSchema = applyAccessRules(
  acceptWorkflowKeys(auditMutations(builder.toSchema({ sortSchema: false }))),
);

/** The text of schema.graphql. */
export function printedSchema(): string {
  return `${printSchema(clientSchemaOf(schema))}\n`;
}

/** The text of subgraph.graphql. */
export function printedSubgraph(): string {
  return subgraphTextOf(schema);
}
