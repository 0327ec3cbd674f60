import { validateHeaderName, validateHeaderValue } from "node:http";
import { z } from "zod";
import type { McpConnection } from "../../adapters/mcp/connection.js";
import { NodeError } from "../../errors/node-error.js";
import { isTemplate } from "../../expression/template.js";
import { listNames, quote } from "../../graph/diagnostic.js";
import { defineNode, jsonField, type NodeContext, type NodeType } from "../../graph/node-type.js";
import type { ToolSpec } from "../../graph/tools.js";
import { isObject, type JsonObject, preview } from "../../values/json.js";
import { parseUrl } from "../io/http-request.js";
import type { HostTool } from "./tool-definition.js";
import { HostTools } from "./tool-host.js";
import { outputOfResult } from "./tool-result.js";

// The URL is not quoted, since it often holds a key.
const BAD_URL = '"server.url" must be a whole http or https URL, such as https://example.com/mcp.';

const serverSchema = z.strictObject({
  url: z.string().meta({ template: "url" }).describe("The server's MCP endpoint."),
  headers: z.record(z.string(), z.string()).optional().describe("Sent with every request, such as `authorization`."),
});

const toolConfig = z.strictObject({
  server: serverSchema.optional().describe("An MCP server, as `{ url, headers }`. Without it, the tool is the host's."),
  name: z.string().min(1).describe("The tool's name."),
  arguments: z.record(z.string(), jsonField()).optional().describe("The tool's arguments; `$input` by default."),
});

type Server = z.output<typeof serverSchema>;
type ToolConfig = z.output<typeof toolConfig>;

function argumentsOf(context: NodeContext<ToolConfig>): JsonObject {
  const given = context.config.arguments ?? context.input ?? {};
  if (isObject(given)) return given;
  throw new NodeError("tool.arguments", `A tool takes an object, and $input is ${preview(given)}. Set "arguments".`);
}

function checkHeaders(headers: Record<string, string>): void {
  for (const [name, value] of Object.entries(headers)) {
    try {
      validateHeaderName(name);
      validateHeaderValue(name, value.trim());
    } catch {
      throw new NodeError("http.request", `The header ${quote(name)} holds a character that HTTP does not allow.`);
    }
  }
}

/** Nodes that name the same URL and headers share one session. */
function connect(context: NodeContext<unknown>, server: Server): Promise<McpConnection> {
  const { headers = {} } = server;
  const url = parseUrl(server.url);
  if (url === undefined) throw new NodeError("http.request", BAD_URL);
  checkHeaders(headers);
  const { http, limits } = context;
  return context.share(`mcp ${JSON.stringify([url.href, [...new Headers(headers)]])}`, async () => {
    const { McpConnection } = await import("../../adapters/mcp/connection.js");
    return new McpConnection({ url, headers, http, limits });
  });
}

async function listTools(context: NodeContext<unknown>, server: Server, name: string | undefined): Promise<ToolSpec[]> {
  const all = await (await connect(context, server)).listTools(context.signal);
  if (name === undefined) return all;
  const found = all.find((tool) => tool.name === name);
  if (found) return [found];
  const known = listNames(all.map((tool) => tool.name)) || "none";
  throw new NodeError("tool.unknown", `The MCP server has no tool named ${quote(name)}. It has ${known}.`);
}

/** The type `tool`, with these of the host's tools. */
export function toolNodeWith(tools: readonly HostTool[]): NodeType<typeof toolConfig> {
  const hostTools = new HostTools(tools);
  return defineNode({
    name: "tool",
    description:
      "Calls one tool of an MCP server, or one that the host registered, and gives `{ text, object, content, files }`. " +
      "A result that is flagged as an error fails the node.",
    config: toolConfig,
    sideEffects: true,
    timeoutMs: 60_000,
    ports: () => ({
      type: "object",
      fields: [
        { name: "text", type: "string" },
        { name: "object", type: "any" },
        { name: "content", type: "array" },
        { name: "files", type: "array" },
      ],
    }),
    reads: (config) => ({ input: !isObject(config.arguments) }),
    check({ server }) {
      const url = isObject(server) ? server.url : undefined;
      return typeof url === "string" && !isTemplate(url) && parseUrl(url) === undefined ? [BAD_URL] : [];
    },
    offers: {
      fields: ["server", "name"],
      async list(context) {
        const { server, name } = context.config as Partial<ToolConfig>;
        return server === undefined ? hostTools.list(name) : listTools(context, server, name);
      },
    },
    async run(context) {
      const { server, name } = context.config;
      const args = argumentsOf(context);
      if (server === undefined) return hostTools.call(name, args, context);
      const connection = await connect(context, server);
      return outputOfResult(name, await connection.callTool(name, args, context.signal), context.files);
    },
  });
}

export const toolNode = toolNodeWith([]);
