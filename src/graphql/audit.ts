import { defaultFieldResolver, type GraphQLSchema } from "graphql";
import { actorOf } from "../runtime/access/actor.js";
import { actingAs } from "../runtime/audit/acting.js";
import type { AuditEntry } from "../store/audit.js";
import type { AuditAction, AuditOutcome } from "../store/audit-terms.js";
import { builder } from "./builder.js";
import { connectionOf, pageArgs } from "./connection.js";
import type { Context } from "./context.js";
import { withoutNulls } from "./without-nulls.js";

const ActionType = builder.enumType("WorkflowAuditAction", {
  description: "What someone set out to do.",
  values: {
    PUBLISH_WORKFLOW: { description: "Publishing a version, also by a save or a load." },
    UNPUBLISH_WORKFLOW: { description: "Unpublishing a workflow." },
    ARCHIVE_WORKFLOW: { description: "Archiving a workflow." },
    UNARCHIVE_WORKFLOW: { description: "Taking a workflow out of the archive." },
    DELETE_WORKFLOW: { description: "Deleting a workflow." },
    SET_WORKFLOW_KEY: { description: "Changing or removing a workflow's key." },
    PIN_NODE: { description: "Setting a node's pin." },
    UNPIN_NODE: { description: "Removing a node's pin." },
    ANSWER_QUESTION: { description: "Answering a question." },
    STOP_EXECUTION: { description: "Stopping an execution." },
    STOP_DEBUG_SESSION: { description: "Stopping a debug session." },
    DELETE_EXECUTION: { description: "Deleting an execution." },
    CREATE_API_KEY: { description: "Making an API key." },
    REVOKE_API_KEY: { description: "Revoking an API key." },
    SET_SECRET: { description: "Setting or replacing a secret." },
    DELETE_SECRET: { description: "Deleting a secret." },
  } satisfies Record<AuditAction, object>,
});

const OutcomeType = builder.enumType("WorkflowAuditOutcome", {
  description: "What came of an action.",
  values: {
    DONE: { description: "The call succeeded." },
    UNCHANGED: { description: "There was nothing left to delete, revoke or stop." },
    REFUSED: { description: "It was turned down." },
    UNKNOWN: { description: "It is under way or was cut off, and may have taken effect." },
  } satisfies Record<AuditOutcome, object>,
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
