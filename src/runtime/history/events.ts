import { type Iteration, isEvent, mapValues } from "../../engine/records.js";
import type { Plan, PlanNode } from "../../graph/plan.js";
import type { Question } from "../../graph/wait.js";
import type { Execution } from "../../store/executions.js";
import { type Interaction, interactionIdOf } from "../../store/interaction.js";
import type { Append } from "../../store/journal/append.js";
import type { Entry } from "../../store/journal/codec.js";
import { countItems, inline } from "../../store/journal/packed.js";
import { NodeRun, type NodeRunStatus, type Unpack } from "./node-run.js";

interface Event {
  executionId: string;
  seq: number;
  /** In milliseconds since 1970. */
  at: number;
}

export interface ExecutionStarted extends Event {
  type: "ExecutionStarted";
}

export interface NodeExecuteBefore extends Event {
  type: "NodeExecuteBefore";
  nodeId: string;
  iteration: Iteration;
}

export interface NodeOutputDelta extends Event {
  type: "NodeOutputDelta";
  nodeId: string;
  iteration: Iteration;
  isReply: boolean;
  attempt: number;
  text: string;
}

export interface NodeExecuteAfter extends Event {
  type: "NodeExecuteAfter";
  nodeId: string;
  iteration: Iteration;
  status: NodeRunStatus;
  itemCount: number;
  nodeRun: NodeRun;
}

export interface InteractionRequested extends Event {
  type: "InteractionRequested";
  interaction(): Promise<Interaction>;
}

export interface ExecutionFinished extends Event {
  type: "ExecutionFinished";
  execution: Execution;
}

export type ExecutionEvent =
  ExecutionStarted | NodeExecuteBefore | NodeOutputDelta | NodeExecuteAfter | InteractionRequested | ExecutionFinished;

/** What clients see of these entries. `execution` is a snapshot from their commit or a later one. */
export function toEvents(entries: Entry[], execution: Execution, plan: Plan, unpack: Unpack): ExecutionEvent[] {
  const events: ExecutionEvent[] = [];
  const executionId = execution.id;
  for (const { seq, record } of entries) {
    const { at } = record;
    if (record.kind === "started") {
      events.push({ type: "ExecutionStarted", executionId, seq, at });
    } else if (record.kind === "began") {
      const nodeId = (plan.nodes[record.node] as PlanNode).id;
      events.push({ type: "NodeExecuteBefore", executionId, seq, at, nodeId, iteration: record.iteration });
    } else if (record.kind === "delta") {
      const {
        attempt,
        text,
        of: { node, iteration },
      } = record;
      const {
        id: nodeId,
        type: { isReply = false },
      } = plan.nodes[node] as PlanNode;
      events.push({ type: "NodeOutputDelta", executionId, seq, at, nodeId, iteration, isReply, attempt, text });
    } else if (record.kind === "finished") {
      const nodeRun = new NodeRun(plan, record.run || seq, record, unpack);
      const { nodeId, iteration, status } = nodeRun;
      const itemCount = countItems(record.output);
      events.push({ type: "NodeExecuteAfter", executionId, seq, at, nodeId, iteration, status, itemCount, nodeRun });
    } else if (record.kind === "asked") {
      const interaction = async (): Promise<Interaction> => {
        const { prompt, answerSchema, answerers } = (await unpack(record.wait)) as Question;
        const { tenant, workflowId } = execution;
        const place = {
          tenant,
          executionId,
          workflowId,
          nodeId: (plan.nodes[record.node] as PlanNode).id,
          iteration: record.iteration,
        };
        return {
          id: interactionIdOf(executionId, record.run),
          ...place,
          prompt,
          answerSchema,
          answerers,
          askedAt: at,
          expiresAt: record.until ?? null,
        };
      };
      events.push({ type: "InteractionRequested", executionId, seq, at, interaction });
    } else if (record.kind === "ended") {
      events.push({ type: "ExecutionFinished", executionId, seq, at, execution });
    }
  }
  return events;
}

const eventsByAppend = new WeakMap<Append, ExecutionEvent[]>();

/** The events of a commit that is still in memory. All its subscribers share them. */
export function eventsOf(append: Append, plan: Plan): ExecutionEvent[] {
  let events = eventsByAppend.get(append);
  if (events === undefined) {
    let { position, seq } = append.from;
    const entries = append.records.map((record) => ({
      position: ++position,
      seq: isEvent(record) ? ++seq : seq,
      record: mapValues(record, inline),
    }));
    events = toEvents(entries, append.execution, plan, (packed) => (packed as ReturnType<typeof inline>)[0]);
    eventsByAppend.set(append, events);
  }
  return events;
}
