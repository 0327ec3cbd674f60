import { GraphQLError } from "graphql";
import { StepgraphError } from "../errors/stepgraph-error.js";
import type { Caller, Context } from "../graphql/context.js";
import { isTenantName, SCOPES, type Scope, TENANT_NAME_RULE } from "../runtime/access/caller.js";
import type { Service } from "./service.js";

/** Whom the host's own authentication has found. */
export interface HostCaller {
  tenant: string;
  scopes: readonly Scope[];
  /** The request's. It ends a subscription whose client leaves before the first event. */
  signal?: AbortSignal;
}

/** What a host's own GraphQL server needs to run Stepgraph's schema. */
export interface Hosting {
  /** The context that the schema's resolvers expect. Stepgraph takes the host's word, and checks no key. */
  context(caller: HostCaller): Context;
  /** One of Stepgraph's refusals as a client may see it, with its code. Undefined for any other, which the host masks. */
  presentError(error: unknown): GraphQLError | undefined;
}

function checkCaller({ tenant, scopes }: HostCaller): void {
  if (typeof tenant !== "string" || !isTenantName(tenant)) {
    throw new StepgraphError("BAD_USER_INPUT", `A context's \`tenant\` must be ${TENANT_NAME_RULE}.`);
  }
  if (!Array.isArray(scopes) || !scopes.every((scope) => SCOPES.includes(scope))) {
    throw new StepgraphError("BAD_USER_INPUT", `A context's \`scopes\` must be a list of ${SCOPES.join(", ")}.`);
  }
}

export function createHosting({ runtime, activity, presentError }: Service): Hosting {
  return {
    context(given): Context {
      checkCaller(given);
      activity.assertOpen();
      const { tenant, scopes, signal } = given;
      const caller: Caller = { tenant, scopes: [...scopes], identity: { kind: "token", subject: "host" } };
      return { runtime, caller, signal, traceparent: runtime.observer.activeTraceparent() };
    },

    presentError(error): GraphQLError | undefined {
      const cause = error instanceof GraphQLError ? error.originalError : error;
      return cause instanceof StepgraphError ? presentError(error) : undefined;
    },
  };
}
