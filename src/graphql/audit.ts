import { defaultFieldResolver, type GraphQLSchema } from "graphql";
import { actorOf } from "../runtime/access/actor.js";
import { actingAs } from "../runtime/audit/acting.js";
import type { AuditEntry } from "../store/audit.js";
import { AUDIT_ACTIONS, AUDIT_OUTCOMES } from "../store/audit-terms.js";
import { builder } from "./builder.js";
import { connectionOf, pageArgs } from "./connection.js";
import type { Context } from "./context.js";
import { withoutNulls } from "./without-nulls.js";

const ActionType = builder.enumType("WorkflowAuditAction", {
  description: "What someone set out to do.",
  values: AUDIT_ACTIONS,
});

const OutcomeType = builder.enumType("WorkflowAuditOutcome", {
  description: "What came of an action. UNKNOWN is one that is under way or was cut off: it may have taken effect.",
  values: AUDIT_OUTCOMES,
});

const EntryType = builder.objectRef<AuditEntry>("WorkflowAuditEntry").implement({
  description: "One action in the audit trail. It holds names, and never a value or an answer.",
  fields: (t) => ({
    id: t.exposeID("id", { description: "The entry's id." }),
    at: t.expose("at", { description: "When the action began.", type: "DateTime" }),
    action: t.expose("action", { description: "What was asked for.", type: ActionType }),
    outcome: t.expose("outcome", { description: "What came of it.", type: OutcomeType }),
    errorCode: t.exposeString("errorCode", { description: "Why it was REFUSED.", nullable: true }),
    actor: t.exposeString("actor", {
      description: "Who asked: a token's subject, `key:<id>`, `telegram:<id>` or `system:…`.",
    }),
    keyName: t.exposeString("keyName", { description: "The name of the actor's key.", nullable: true }),
    target: t.exposeString("target", {
      description: "The id of what it concerns, or a secret's name.",
      nullable: true,
    }),
    detail: t.exposeString("detail", {
      description: "By the action: a version's number, a node's or question's id, or a key's name.",
      nullable: true,
    }),
  }),
});

const EntryConnectionType = connectionOf(EntryType);

builder.queryField("auditEntries", (t) =>
  t.field({
    description: "The tenant's audit trail, newest first.",
    type: EntryConnectionType,
    args: {
      ...pageArgs,
      action: t.arg({ description: "Only this action.", type: ActionType }),
      outcome: t.arg({ description: "Only with this outcome.", type: OutcomeType }),
      actor: t.arg.string({ description: "Only by this actor." }),
      target: t.arg.string({ description: "Only with this very `target`." }),
      since: t.arg({ description: "Only at this time or later.", type: "DateTime" }),
      until: t.arg({ description: "Only before this time.", type: "DateTime" }),
    },
    resolve: (_, filter, { runtime, caller }) => runtime.audit.list(caller.tenant, withoutNulls(filter)),
  }),
);

/** Gives the mutations a runtime that acts as their caller, in place. A start is not listed, and pays nothing for it. */
export function auditMutations(schema: GraphQLSchema): GraphQLSchema {
  for (const field of Object.values(schema.getMutationType()?.getFields() ?? {})) {
    if (field.name === "startExecution") continue;
    const { resolve = defaultFieldResolver } = field;
    field.resolve = (source, args, context: Context, info) => {
      const runtime = actingAs(context.runtime, actorOf(context.caller.identity));
      return resolve(source, args, Object.create(context, { runtime: { value: runtime } }), info);
    };
  }
  return schema;
}
