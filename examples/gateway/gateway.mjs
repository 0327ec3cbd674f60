import { readFileSync } from "node:fs";
import { createGatewayRuntime } from "@graphql-hive/gateway-runtime";
import http from "@graphql-mesh/transport-http";
import { composeServices } from "@theguild/federation-composition";
import { parse } from "graphql";
import { typeDefs } from "./tickets.mjs";

function compose(urls) {
  const subgraph = readFileSync(new URL("../../subgraph.graphql", import.meta.url), "utf8");
  const withoutAdmin = subgraph.replaceAll('@tag(name: "stepgraph-admin")', "@inaccessible");
  const { supergraphSdl, errors } = composeServices([
    { name: "stepgraph", url: urls.stepgraph, typeDefs: parse(withoutAdmin) },
    { name: "tickets", url: urls.tickets, typeDefs },
  ]);
  if (errors) throw new AggregateError(errors, "The subgraphs do not compose.");
  return supergraphSdl;
}

export function createGateway(urls) {
  return createGatewayRuntime({
    supergraph: compose(urls),
    // Subscriptions go over it too, as server-sent events.
    transports: { http },
    // The gateway holds no key of its own: the caller's decides the tenant and the scopes.
    propagateHeaders: {
      fromClientToSubgraphs: ({ request }) => ({ authorization: request.headers.get("authorization") }),
    },
    cors: false,
    logging: "warn",
  });
}
