import { z } from "zod";
import { toJson } from "../nodes/custom.js";
import type { JsonObject } from "../values/json.js";
import type { Access } from "./access.js";
import { checked, modeOption, refOf, workflowRefOf } from "./arguments.js";
import type { Conversation } from "./results.js";

export interface ConversationCalls {
  /** Null until its first turn begins. Each mode has conversations of its own; PRODUCTION by default. */
  get(workflowId: string, id: string, options?: { mode?: "PRODUCTION" | "MANUAL" }): Promise<Conversation | null>;
}

const getOptions = z.strictObject({ mode: modeOption });

export function conversationCalls(access: Access): ConversationCalls {
  return {
    get: (idOrKey, id, options = {}) =>
      access.call(async ({ conversations, workflows }) => {
        const { mode = "PRODUCTION" } = checked(getOptions, options);
        const { id: workflowId } = await workflowRefOf(workflows, idOrKey);
        const found = await conversations.find({ ...refOf(id), workflowId, mode });
        if (found === undefined) return null;
        const variables = toJson(found.variables) as JsonObject;
        return { id, workflowId, mode, variables, currentId: found.currentId, updatedAt: new Date(found.updatedAt) };
      }),
  };
}
