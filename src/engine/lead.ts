import { NodeError } from "../errors/node-error.js";
import { INPUT_PORT, OUTPUT_PORT, type PlanEdge, type PlanNode } from "../graph/plan.js";
import type { Json } from "../values/json.js";
import { decide } from "./join.js";
import { Signal, Task } from "./scope.js";
import type { ExecutionState } from "./state.js";
import { NO_SECRETS, TaskView } from "./task-view.js";

// Whether a reply may pass a source's text on while the source still runs, and what it says before that text.

/** Stands for the source's text, which is not known yet. Only a plain reference gives this very value. */
const UNKNOWN: Json = { streamed: true };
const UNKNOWN_OUTPUT: Json = { text: UNKNOWN };

/** A reply's view as it would be if the source had just succeeded. */
class ViewAhead extends TaskView {
  constructor(
    state: ExecutionState,
    private readonly source: Task,
    reply: PlanNode,
    now: number,
  ) {
    super(state, new Task(source.scope, reply), NO_SECRETS, now, state.variables);
  }

  override node(id: string): Json {
    return id === this.source.node.id ? UNKNOWN_OUTPUT : super.node(id);
  }

  override isActive(edge: PlanEdge): boolean {
    return edge.source === this.source.node ? edge.port === OUTPUT_PORT : super.isActive(edge);
  }

  override arrivedBy(edge: PlanEdge): Json {
    return edge.source === this.source.node ? this.carriedBy(edge, UNKNOWN_OUTPUT) : super.arrivedBy(edge);
  }
}

/** Whether the source is all that the reply still waits for, and its success is sure to start it. */
function followsAtOnce({ node, scope }: Task, reply: PlanNode): boolean {
  const signals: Signal[] = Object.create(scope.signals);
  for (const edge of reply.incoming) {
    if (edge.source !== node) {
      if (signals[edge.slot] === Signal.waiting) return false;
    } else if (edge.condition) return false;
    else signals[edge.slot] = edge.port === OUTPUT_PORT ? Signal.active : Signal.notTaken;
  }
  return decide({ signals, halted: scope.halted }, reply) === Signal.active;
}

/** The reply's text before the source's. Undefined if the reply can say nothing yet. */
export function leadOf(state: ExecutionState, source: Task, reply: PlanNode, now: number): string | undefined {
  // A session may never step to the reply, and a partial run may leave it out.
  if (state.session || state.route || state.directions.pins?.[reply.index]) return undefined;
  if (!followsAtOnce(source, reply)) return undefined;
  const view = new ViewAhead(state, source, reply, now);
  try {
    const wire = reply.incoming.find(
      (edge) => edge.targetHandle !== INPUT_PORT && edge.carries !== "nothing" && view.isActive(edge),
    );
    if (wire) return view.arrivedBy(wire) === UNKNOWN ? "" : undefined;
    return reply.outline?.textBefore(UNKNOWN, source.node.id, view);
  } catch (error) {
    if (error instanceof NodeError) return undefined;
    throw error;
  }
}
