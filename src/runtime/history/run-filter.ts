import type { Iteration, OutputOrigin } from "../../engine/records.js";
import { StepgraphError } from "../../errors/stepgraph-error.js";
import type { Plan } from "../../graph/plan.js";
import type { PageRequest } from "../services/page.js";
import type { NodeRunStatus } from "./node-run.js";
import type { RunQuery } from "./run-finder.js";

export interface NodeRunFilter extends PageRequest {
  nodeId?: string | null;
  status?: readonly NodeRunStatus[] | null;
  /** That round, with the rounds of the loops inside it. Empty for the runs outside all loops. */
  iteration?: Iteration | null;
  origin?: OutputOrigin | null;
}

function isWithin(iteration: Iteration, round: Iteration): boolean {
  return round.length === 0 ? iteration.length === 0 : round.every((index, depth) => index === iteration[depth]);
}

/** Undefined where no run can match. */
export function toRunQuery({ nodeId, status, iteration, origin }: NodeRunFilter, plan: Plan): RunQuery | undefined {
  if (iteration?.some((index) => !Number.isInteger(index) || index < 0)) {
    throw new StepgraphError("BAD_USER_INPUT", "`iteration` must hold the indexes of rounds, which count from 0.");
  }
  const node = typeof nodeId === "string" ? plan.nodesById.get(nodeId) : null;
  if (node === undefined || status?.length === 0) return undefined;
  return {
    nodes: node ? [node.index] : undefined,
    rounds: iteration ? [iteration] : undefined,
    isAt: (address) => (!node || address.node === node.index) && (!iteration || isWithin(address.iteration, iteration)),
    status: status ?? undefined,
    origin: origin ?? undefined,
  };
}
