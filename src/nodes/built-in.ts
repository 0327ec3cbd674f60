import type { NodeType } from "../graph/node-type.js";
import { setNode } from "./data/set.js";
import { templateNode } from "./data/template.js";
import { variableNode } from "./data/variable.js";
import { endNode } from "./flow/end.js";
import { failNode } from "./flow/fail.js";
import { ifNode } from "./flow/if.js";
import { mergeNode } from "./flow/merge.js";
import { startNode } from "./flow/start.js";
import { switchNode } from "./flow/switch.js";
import { waitNode } from "./flow/wait.js";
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
  httpNode,
];
