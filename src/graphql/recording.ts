import { builder } from "./builder.js";

builder.queryField("exportExecution", (t) =>
  t.string({
    description:
      "The text of a recorded test: the execution as a JSON file with every secret masked, which `stepgraph test` " +
      "replays. CONFLICT unless it is a whole run that has succeeded, or failed by a node.",
    args: { id: t.arg.id({ description: "The execution.", required: true }) },
    resolve: (_, { id }, { runtime, caller }) => runtime.exporter.export({ tenant: caller.tenant, id }),
  }),
);
