import { z } from "zod";
import { NodeError } from "../../../errors/node-error.js";
import { quote } from "../../../graph/diagnostic.js";
import type { Message } from "../../../graph/models.js";
import { jsonField, type NodeContext, type NodeType, type ToolOffer } from "../../../graph/node-type.js";
import type { ToolSpec } from "../../../graph/tools.js";
import type { Json, JsonObject } from "../../../values/json.js";
import { type ChatConfig, MODEL_TIMEOUT_MS } from "../chat-config.js";
import { takeTurn } from "../turn.js";
import { type Call, checkCall, checkOffers, type Entry, type Offered, offer } from "./toolbox.js";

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

/** How to ask a tool what it offers. */
export interface LookUp {
  offers: ToolOffer;
  /** That of its type's config. */
  shape: z.ZodRawShape;
  /** The fields of its config that the asking needs. */
  written: JsonObject;
  timeoutMs: number | undefined;
}

/** The config field with what an entry's type needs in order to describe it. */
export function lookUpField(entry: string): string {
  return `tool:${entry}`;
}

/** A server that hangs gets its tool's time, and not the model's. */
async function list(context: Context, entry: string, { offers, timeoutMs }: LookUp): Promise<ToolSpec[]> {
  const timeout = new AbortController();
  const message = `The tool ${quote(entry)} did not say what it offers within ${timeoutMs} ms.`;
  const giveUp = (): void => timeout.abort(new NodeError("node.timeout", message, { retryable: true }));
  const timer = timeoutMs === undefined ? undefined : setTimeout(giveUp, timeoutMs);
  const signal = { value: AbortSignal.any([context.signal, timeout.signal]) };
  const config = { value: context.config[lookUpField(entry)] };
  try {
    return await offers.list(Object.create(context, { config, signal, cancellation: signal }));
  } finally {
    clearTimeout(timer);
  }
}

async function listTools(context: Context, entries: Entry[], lookUps: Map<string, LookUp>): Promise<Offered[]> {
  const lists = entries.map(async (entry) => {
    const lookUp = lookUps.get(entry.name);
    return offer(entry, lookUp ? await list(context, entry.name, lookUp) : []);
  });
  const offered = (await Promise.all(lists)).flat();
  checkOffers(offered);
  return offered;
}

/** The output is masked before a tool gets it, and a tool must not run on arguments other than the model's. */
function unlessMasked(context: Context, call: Call): Call {
  const { id, ...acting } = call;
  if (context.mask(acting) === acting) return call;
  return { id, name: call.name, problem: "The call holds the value of a secret." };
}

/**
 * The part that calls the model. `lookUps` has the entries that must be asked what they offer. The first
 * round asks, so that a replay, which reuses that round, makes no request.
 */
export function modelPart(lookUps: Map<string, LookUp>): NodeType {
  const fields = [...lookUps].map(([entry, { shape, offers }]) => {
    const read = offers.fields.map((field) => [field, z.optional(shape[field] as z.ZodType)]);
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
      const calls = (turn.message.toolCalls ?? []).map((call) =>
        unlessMasked(context, checkCall(call, offered, entries)),
      );
      return { ...turn, calls, ...(known === null && { tools: offered }) };
    },
  };
}
