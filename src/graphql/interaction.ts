import type { Iteration } from "../engine/records.js";
import type { JsonObject } from "../values/json.js";
import { builder } from "./builder.js";
import { ITERATION } from "./node-run.js";

export interface Interaction {
  id: string;
  nodeId: string;
  iteration: Iteration;
  prompt: string;
  answerSchema: JsonObject;
}

export const InteractionType = builder.objectRef<Interaction>("ExecutionInteraction").implement({
  description: "An open question to a person.",
  fields: (t) => ({
    id: t.exposeID("id", { description: "Names the question." }),
    nodeId: t.exposeID("nodeId", { description: "The node that asks." }),
    iteration: t.exposeIntList("iteration", { description: ITERATION }),
    prompt: t.exposeString("prompt", { description: "The question's text." }),
    answerSchema: t.expose("answerSchema", { description: "JSON Schema of the answer.", type: "JSON" }),
  }),
});
