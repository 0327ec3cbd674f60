import type { ExecutionEvent, NodeOutputDelta } from "../../src/runtime/history/events.js";

export const deltasOf = (events: ExecutionEvent[], nodeId: string) =>
  events.filter((event): event is NodeOutputDelta => event.type === "NodeOutputDelta" && event.nodeId === nodeId);

/** A node's text in each of its attempts that has deltas. A client shows the last. */
export function textsOf(events: ExecutionEvent[], nodeId: string): Record<number, string> {
  const texts: Record<number, string> = {};
  for (const { attempt, text } of deltasOf(events, nodeId)) texts[attempt] = (texts[attempt] ?? "") + text;
  return texts;
}

export const shownOf = (events: ExecutionEvent[], nodeId: string) =>
  Object.values(textsOf(events, nodeId)).at(-1) ?? "";
