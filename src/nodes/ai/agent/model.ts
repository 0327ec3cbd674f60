import { z } from "zod";
import type { Message } from "../../../graph/models.js";
import { jsonField, type NodeContext, type NodeType, type ToolOffer } from "../../../graph/node-type.js";
import type { Json } from "../../../values/json.js";
import { type ChatConfig, MODEL_TIMEOUT_MS } from "../chat-config.js";
import { takeTurn } from "../turn.js";
import { checkCall, checkOffers, type Entry, type Offered, offer } from "./toolbox.js";

type Context = NodeContext<Record<string, unknown>>;

const modelConfig = z.strictObject({
  request: jsonField(),
  /** The tool calls and results so far. */
  steps: jsonField(),
  /** Null in the first round, which finds them out. */
  tools: jsonField(),
  entries: jsonField().meta({ template: "literal" }),
  memories: z.array(z.string().meta({ template: "literal" })),
});

/** The config field with what an entry's type needs in order to describe it. */
export function lookUpField(entry: string): string {
  return `tool:${entry}`;
}

async function listTools(context: Context, entries: Entry[], lookUps: Map<string, NodeType>): Promise<Offered[]> {
  const lists = entries.map(async (entry) => {
    const config = context.config[lookUpField(entry.name)];
    const own: Context = Object.create(context, { config: { value: config } });
    return offer(entry, (await lookUps.get(entry.name)?.offers?.list(own)) ?? []);
  });
  const offered = (await Promise.all(lists)).flat();
  checkOffers(offered);
  return offered;
}

/**
 * The part that calls the model. `lookUps` has the types of the entries that must be asked what they offer. The first
 * round asks, so that a replay, which reuses that round, makes no request.
 */
export function modelPart(lookUps: Map<string, NodeType>): NodeType {
  const fields = [...lookUps].map(([entry, { config, offers }]) => {
    const read = (offers as ToolOffer).fields.map((field) => [field, z.optional(config.shape[field])]);
    return [lookUpField(entry), z.object(Object.fromEntries(read))];
  });
  return {
    name: "agent.model",
    description: "One call of an agent's model.",
    config: fields.length === 0 ? modelConfig : modelConfig.extend(Object.fromEntries(fields)),
    sideEffects: true,
    timeoutMs: MODEL_TIMEOUT_MS,
    remembers: ({ memories }) => memories as string[],
    async run(context): Promise<Json> {
      const { request, steps, tools: known } = context.config;
      const entries = context.config.entries as Entry[];
      const offered = (known as Offered[] | null) ?? (await listTools(context, entries, lookUps));
      const tools = offered.map(({ name, description, parameters }) => ({ name, description, parameters }));
      const turn = await takeTurn(context, request as ChatConfig, { tools, steps: steps as Message[] });
      const calls = (turn.message.toolCalls ?? []).map((call) => checkCall(call, offered, entries));
      return { ...turn, calls, ...(known === null && { tools: offered }) };
    },
  };
}
