// The host's own subgraph. It stores no execution ids: a ticket's runs are those with its label.
import { buildSubgraphSchema } from "@apollo/subgraph";
import DataLoader from "dataloader";
import { GraphQLError, parse } from "graphql";
import { createYoga } from "graphql-yoga";

export const typeDefs = parse(`
  extend schema @link(url: "https://specs.apollo.dev/federation/v2.4", import: ["@key"])

  type Query {
    tickets: [Ticket!]!
  }

  type Ticket @key(fields: "id") {
    id: ID!
    subject: String!
    "Its ten newest."
    executions: [Execution!]
  }

  type Execution @key(fields: "id", resolvable: false) {
    id: ID!
  }
`);

const TICKETS = [
  { id: "1", subject: "Charged twice" },
  { id: "2", subject: "The parcel never came" },
  { id: "3", subject: "Wrong size" },
];

/** One request with an alias for each ticket, which Stepgraph answers with one SQL statement. */
async function fetchExecutions(stepgraphUrl, authorization, ticketIds) {
  const parameters = ticketIds.map((_, index) => `$t${index}: JSON`);
  const lists = ticketIds.map((_, index) => `t${index}: executions(labels: $t${index}, first: 10) { nodes { id } }`);
  const response = await fetch(stepgraphUrl, {
    method: "POST",
    headers: { "content-type": "application/json", ...(authorization && { authorization }) },
    body: JSON.stringify({
      query: `query TicketExecutions(${parameters.join(", ")}) { ${lists.join(" ")} }`,
      variables: Object.fromEntries(ticketIds.map((ticket, index) => [`t${index}`, { ticket }])),
    }),
  });
  const { data, errors } = await response.json();
  if (errors) throw new GraphQLError(errors[0].message, { extensions: { code: errors[0].extensions?.code } });
  return ticketIds.map((_, index) => data[`t${index}`].nodes);
}

export function createTickets(stepgraphUrl) {
  const resolvers = {
    Query: { tickets: () => TICKETS },
    Ticket: {
      __resolveReference: ({ id }) => TICKETS.find((ticket) => ticket.id === id),
      executions: ({ id }, _, { executionsByTicket }) => executionsByTicket.load(id),
    },
  };
  return createYoga({
    schema: buildSubgraphSchema({ typeDefs, resolvers }),
    // A loader for each request, since the caller's key decides what it finds.
    context: ({ request }) => ({
      executionsByTicket: new DataLoader(
        (ticketIds) => fetchExecutions(stepgraphUrl, request.headers.get("authorization"), ticketIds),
        { maxBatchSize: 100 },
      ),
    }),
  });
}
