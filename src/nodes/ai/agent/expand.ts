import { listNames, quote } from "../../../graph/diagnostic.js";
import type { DocumentNode } from "../../../graph/document.js";
import type { NodeRegistry } from "../../../graph/node-registry.js";
import { type Expansion, type Part, partId } from "../../../graph/parts.js";
import type { Json, JsonObject } from "../../../values/json.js";
import { remembers } from "../chat-config.js";
import { APPROVE, approvalPart, approvalType, callsPart, FAILED, portOf, routePart, toolPart } from "./calls.js";
import { type Approval, MAX_TOOLS, type Tool, toolSchema } from "./config.js";
import { isWholeServer, withDefaults } from "./kinds.js";
import { type LookUp, lookUpField, modelPart } from "./model.js";
import type { Entry } from "./toolbox.js";

// Each round of an agent:      model ──▶ calls
// Each round of `calls`:       route ──▶ tool/A
//                                    ╰─▶ approval/B ──▶ tool/B

export const MODEL = "model";
export const CALLS = "calls";
const ROUTE = "route";

type FullTool = Tool & { config: JsonObject; field: string; lookUp: LookUp | undefined };

const NO_TOOLS = ["start", "end", "break"];
const READS_INPUT = /\{\{.*\$inputs?\b/;

const REPORTED = { onError: "continue", fallback: { [FAILED]: "{{ $error }}" } } as const;

function read(nodeId: string, path: string): string {
  return `{{ $node[${JSON.stringify(nodeId)}].${path} }}`;
}

/** Those that are wrong are left out: the check of the agent's config reports them. */
function toolsOf({ tools }: JsonObject, registry: NodeRegistry): FullTool[] {
  const byName = new Map<string, FullTool>();
  for (const [index, written] of (Array.isArray(tools) ? tools.slice(0, MAX_TOOLS) : []).entries()) {
    const tool = toolSchema.safeParse(written).data;
    if (tool && !byName.has(tool.name))
      byName.set(tool.name, {
        ...withDefaults(tool),
        field: `config.tools[${index}]`,
        lookUp: lookUpOf(tool, registry),
      });
  }
  return [...byName.values()];
}

function approvalOf({ approval }: Tool): Approval | undefined {
  return approval === true ? {} : approval || undefined;
}

/** The type of a tool that must be asked what it offers. */
function lookUpOf(tool: Tool, registry: NodeRegistry): LookUp | undefined {
  const type = registry.get(tool.type);
  if (!type?.offers || (tool.description !== undefined && tool.parameters !== undefined)) return undefined;
  const { offers, config } = type;
  const written = Object.fromEntries(Object.entries(tool.config ?? {}).filter(([key]) => offers.fields.includes(key)));
  return { offers, shape: config.shape, written, timeoutMs: tool.timeoutMs ?? type.timeoutMs };
}

function problemOf(
  { type: name, config, field, lookUp }: FullTool,
  registry: NodeRegistry,
): Expansion["problems"][number] | undefined {
  const type = registry.get(name);
  if (NO_TOOLS.includes(name) || (type?.container && !type.expand) || type?.ports?.(config).branches) {
    const problem = `A node of type ${quote(name)} steers a run, so it can be no tool. Make a workflow, and call that.`;
    return { field: `${field}.type`, problem };
  }
  if (!READS_INPUT.test(JSON.stringify(lookUp?.written ?? null))) return undefined;
  const problem = `The tool is looked up by ${listNames(lookUp?.offers.fields ?? [])} before there are any arguments, so $input can't stand there.`;
  return { field: `${field}.config`, problem: `${problem} Give it a description and parameters, or leave $input out.` };
}

function entryOf(tool: FullTool): Entry {
  const { name, type, description, parameters = tool.lookUp ? undefined : [], only, except } = tool;
  const guarded = approvalOf(tool)?.tools;
  return { name, type, description, parameters, only, except, guarded, isWholeServer: isWholeServer(tool) };
}

function modelOf(agent: DocumentNode, tools: FullTool[]): Part {
  const { id, timeoutMs, retry, rateLimit } = agent;
  const config: JsonObject = {
    request: read(id, "state.request"),
    steps: read(id, "state.steps"),
    tools: read(id, "state.tools"),
    entries: JSON.parse(JSON.stringify(tools.map(entryOf))) as Json,
    memories: remembers(agent.config),
  };
  const lookUps = new Map(tools.flatMap(({ name, lookUp }) => (lookUp ? [[name, lookUp]] : [])));
  for (const [name, { written }] of lookUps) config[lookUpField(name)] = written;
  return { name: MODEL, type: modelPart(lookUps), node: { config, timeoutMs, retry, rateLimit }, speaksForOwner: true };
}

function addTool({ parts, edges }: Expansion, tool: FullTool, callsId: string): void {
  const { name, type, field, timeoutMs, retry, rateLimit } = tool;
  const config = isWholeServer(tool) ? { ...tool.config, name: read(callsId, "item.tool") } : tool.config;
  const node = {
    config,
    timeoutMs,
    retry,
    rateLimit,
    join: "all" as const,
    ...(tool.onError === "report" && REPORTED),
  };
  const fromRoute = { source: ROUTE, sourceHandle: portOf(name) };
  parts.push({ name: toolPart(name), within: CALLS, type, node, field });
  edges.push({ ...fromRoute, target: toolPart(name) });

  const approval = approvalOf(tool);
  if (approval === undefined) return;
  const asking = { ...approval, tool: read(callsId, "item.tool"), arguments: "{{ $input }}" } as JsonObject;
  parts.push({
    name: approvalPart(name),
    within: CALLS,
    type: approvalType,
    node: { config: asking, ...REPORTED },
    field: `${field}.approval`,
    isFlat: true,
    guards: toolPart(name),
  });
  const condition = `$value.choice === "${APPROVE}"`;
  edges.push(
    { ...fromRoute, target: approvalPart(name) },
    { source: approvalPart(name), target: toolPart(name), edgeType: "execute", condition },
  );
}

export function expandAgent(agent: DocumentNode, registry: NodeRegistry): Expansion {
  const { id } = agent;
  const problems: Expansion["problems"] = [];
  const tools = toolsOf(agent.config, registry).filter((tool) => {
    const problem = problemOf(tool, registry);
    if (problem) problems.push(problem);
    return problem === undefined;
  });
  const callsId = partId(id, CALLS);
  const calls = {
    calls: read(partId(id, MODEL), "calls"),
    round: read(id, "index"),
    maxRounds: read(id, "state.maxRounds"),
    concurrency: read(id, "state.concurrency"),
    maxResultCharacters: read(id, "state.maxResultCharacters"),
  };
  const route = { call: read(callsId, "item"), entries: tools.map(({ name }) => name) };
  const expansion: Expansion = {
    parts: [
      modelOf(agent, tools),
      { name: CALLS, type: callsPart, node: { config: calls } },
      { name: ROUTE, within: CALLS, type: routePart, node: { config: route } },
    ],
    edges: [{ source: MODEL, target: CALLS, edgeType: "execute", condition: "($value.calls ?? []).length > 0" }],
    problems,
  };
  for (const tool of tools) addTool(expansion, tool, callsId);
  return expansion;
}
