import { z } from "zod";
import { defineNode, type NodeType } from "../../graph/node-type.js";
import type { HostTool } from "./tool-definition.js";

export const toolNode = defineNode({
  name: "tool",
  description: "Not built yet.",
  config: z.strictObject({}),
  run: () => null,
});

export function toolNodeWith(_tools: readonly HostTool[]): NodeType {
  return toolNode;
}
