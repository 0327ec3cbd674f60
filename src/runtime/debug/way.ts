import type { Directions, FixedOutput } from "../../engine/directions.js";
import { membersUpTo } from "../../engine/routes/partial.js";
import { nodeNamed } from "../../graph/node-named.js";
import type { Plan, PlanNode } from "../../graph/plan.js";
import type { JsonObject } from "../../values/json.js";
import { findGiven, type Sources, variablesAt } from "./entry.js";

export interface WayRequest extends Sources {
  destinationNodeId?: string;
  entryNodeId?: string;
}

/** How a run goes through its version. */
export interface Way {
  directions: Pick<Directions, "pins" | "destination" | "entry" | "given">;
  /** False where `start` is pinned or passed over, so that the input needn't suit it. */
  runsStart: boolean;
  /** `$vars` at the entry, where an earlier execution tells them. */
  variables?: JsonObject;
}

/** Throws if a node is unknown, or an entry lacks a value. */
export async function findWay(plan: Plan, request: WayRequest): Promise<Way> {
  const { destinationNodeId, entryNodeId, recordings } = request;
  const destination = destinationNodeId === undefined ? undefined : nodeNamed(plan, destinationNodeId, "to run to");
  const entry = entryNodeId === undefined ? undefined : nodeNamed(plan, entryNodeId, "to begin at");
  const pins: Record<number, FixedOutput> = { ...request.pins };
  // The way to a node leads through the containers around it.
  for (const { index } of (destination ?? entry)?.containers ?? []) delete pins[index];

  const start = plan.root.seeds[0] as PlanNode;
  const way = (directions: Way["directions"], reachesStart: boolean): Way => ({
    directions: Object.keys(pins).length > 0 ? { pins, ...directions } : directions,
    runsStart: reachesStart && !pins[start.index],
  });
  if (destination) return way({ destination: destination.index }, membersUpTo(plan, destination, pins).has(start));
  if (entry === undefined) return way({}, true);
  const given = await findGiven(plan, entry, { ...request, pins });
  const variables = recordings && variablesAt(entry, recordings);
  return { ...way({ entry: entry.index, given }, entry === start || given?.[start.index] === null), variables };
}
