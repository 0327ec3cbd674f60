import type { ApiKey, NewApiKey } from "../runtime/access/api-keys.js";
import { type Scope, TENANT_NAME_RULE } from "../runtime/access/caller.js";
import { builder } from "./builder.js";
import { connectionOf, pageArgs } from "./connection.js";
import { describedEnum } from "./enums.js";
import { withoutNulls } from "./without-nulls.js";

const ScopeEnum = describedEnum<Scope>("ApiKeyScope", "What a key may do in its tenant. None implies another.", {
  READ: "Read workflows, executions, questions, files and knowledge, and subscribe.",
  WRITE: "Save, publish and delete; change knowledge; read `webhookUrl`.",
  EXECUTE: "Start, retry and stop PRODUCTION runs, and get their results.",
  ANSWER: "Answer questions, and send events.",
  DEBUG: "MANUAL runs, debug sessions, pins, previews and test URLs.",
  ADMIN: "Manage keys, secrets and model providers.",
});

const KeyType = builder.objectRef<ApiKey>("WorkflowApiKey").implement({
  description: "A key, without its secret.",
  fields: (t) => ({
    id: t.exposeID("id", { description: "Names the key in `revokeApiKey`." }),
    tenant: t.exposeString("tenant", { description: "The tenant that it acts for." }),
    name: t.exposeString("name", { description: "What it is for. It may be empty." }),
    scopes: t.expose("scopes", { description: "What it may do.", type: [ScopeEnum] }),
    createdAt: t.expose("createdAt", { description: "When it was made.", type: "DateTime" }),
    expiresAt: t.expose("expiresAt", { description: "Null if it never expires.", type: "DateTime", nullable: true }),
    revokedAt: t.expose("revokedAt", { description: "Null unless it is revoked.", type: "DateTime", nullable: true }),
  }),
});

const KeyConnectionType = connectionOf(KeyType);

const PayloadType = builder.objectRef<NewApiKey>("ApiKeyPayload").implement({
  description: "A new key. This is the only time that its secret is shown.",
  fields: (t) => ({
    id: t.exposeID("id", { description: "Names the key in `revokeApiKey`." }),
    secret: t.exposeString("secret", { description: "Send it as `Authorization: Bearer SECRET`." }),
    key: t.field({ description: "The key, as `apiKeys` lists it.", type: KeyType, resolve: (key) => key }),
  }),
});

const CreateInput = builder.inputType("CreateApiKeyInput", {
  description: "A key to make.",
  fields: (t) => ({
    tenant: t.string({
      description: `By default the caller's own; only \`default\` may name another. It has ${TENANT_NAME_RULE}.`,
    }),
    name: t.string({ description: "What it is for." }),
    scopes: t.field({
      description: "At least one, and none that the caller lacks.",
      type: [ScopeEnum],
      required: true,
    }),
    expiresAt: t.field({ description: "By default the caller's own expiry, and no later.", type: "DateTime" }),
  }),
});

builder.queryField("apiKeys", (t) =>
  t.field({
    description: "The tenant's keys, newest first, revoked and expired ones included. `default` sees every tenant's.",
    type: KeyConnectionType,
    args: { ...pageArgs, tenant: t.arg.string({ description: "Only those of this tenant." }) },
    resolve: (_, filter, { runtime, caller }) => runtime.keys.list(caller, filter),
  }),
);

builder.mutationFields((t) => ({
  createApiKey: t.field({
    description: "Makes a key. Only its hash is stored.",
    type: PayloadType,
    args: { input: t.arg({ description: "What it may do.", type: CreateInput, required: true }) },
    resolve: (_, { input }, { runtime, caller }) => runtime.keys.create(caller, withoutNulls(input)),
  }),
  revokeApiKey: t.boolean({
    description: "Ends a key's use, and its open subscriptions. False if it was revoked before.",
    args: { id: t.arg.id({ description: "The key's id.", required: true }) },
    resolve: (_, { id }, { runtime, caller }) => runtime.keys.revoke(caller, id),
  }),
}));
