import type { SecretInfo } from "../runtime/services/secrets.js";
import { builder } from "./builder.js";

const SecretType = builder.objectRef<SecretInfo>("WorkflowSecret").implement({
  description: "A stored secret. No field ever returns its value.",
  fields: (t) => ({
    name: t.exposeString("name", { description: "Workflows read it as `$secrets.NAME`." }),
    updatedAt: t.expose("updatedAt", { description: "When it was last set.", type: "DateTime" }),
  }),
});

builder.queryField("secrets", (t) =>
  t.field({
    description: "The secrets, by name.",
    type: [SecretType],
    resolve: (_, __, { runtime, caller }) => runtime.secrets.list(caller.tenant),
  }),
);

builder.mutationFields((t) => ({
  setSecret: t.boolean({
    description: "Stores a secret, encrypted, in place of any with that name. Answers true.",
    args: {
      name: t.arg.string({ description: "Letters, digits and underscores; no digit first.", required: true }),
      value: t.arg.string({ description: "Write-only.", required: true }),
    },
    resolve: async (_, { name, value }, { runtime, caller }) => {
      await runtime.secrets.set(caller.tenant, name, value);
      return true;
    },
  }),
  deleteSecret: t.boolean({
    description: "Deletes a secret, and answers whether there was one.",
    args: { name: t.arg.string({ description: "The secret's name.", required: true }) },
    resolve: (_, { name }, { runtime, caller }) => runtime.secrets.delete(caller.tenant, name),
  }),
}));
