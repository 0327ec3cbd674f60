import type { NodeType } from "../graph/node-type.js";
import { agentNode } from "./ai/agent/agent.js";
import { classifyNode } from "./ai/classify.js";
import { extractNode } from "./ai/extract.js";
import { knowledgeNode } from "./ai/knowledge.js";
import { llmNode } from "./ai/llm.js";
import { promptNode } from "./ai/prompt.js";
import { replyNode } from "./ai/reply.js";
import { toolNode } from "./ai/tool.js";
import { codeNode } from "./data/code.js";
import { formatNode } from "./data/format.js";
import { listNode } from "./data/list.js";
import { parseNode } from "./data/parse.js";
import { setNode } from "./data/set.js";
import { templateNode } from "./data/template.js";
import { variableNode } from "./data/variable.js";
import { breakNode } from "./flow/break.js";
import { endNode } from "./flow/end.js";
import { failNode } from "./flow/fail.js";
import { forEachNode } from "./flow/for-each.js";
import { humanInputNode } from "./flow/human-input.js";
import { ifNode } from "./flow/if.js";
import { mergeNode } from "./flow/merge.js";
import { parallelNode } from "./flow/parallel.js";
import { startNode } from "./flow/start.js";
import { subworkflowNode } from "./flow/subworkflow.js";
import { switchNode } from "./flow/switch.js";
import { waitNode } from "./flow/wait.js";
import { waitEventNode } from "./flow/wait-event.js";
import { whileLoopNode } from "./flow/while-loop.js";
import { httpNode } from "./io/http.js";

export const BUILT_IN_NODES: readonly NodeType[] = [
  startNode,
  endNode,
  setNode,
  templateNode,
  variableNode,
  ifNode,
  switchNode,
  mergeNode,
  failNode,
  waitNode,
  forEachNode,
  whileLoopNode,
  parallelNode,
  breakNode,
  subworkflowNode,
  humanInputNode,
  waitEventNode,
  httpNode,
  codeNode,
  listNode,
  parseNode,
  formatNode,
  llmNode,
  replyNode,
  promptNode,
  classifyNode,
  extractNode,
  agentNode,
  toolNode,
  knowledgeNode,
];
