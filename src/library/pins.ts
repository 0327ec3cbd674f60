import { z } from "zod";
import { OUTPUT_PORT } from "../graph/plan.js";
import type { Access } from "./access.js";
import { checked, copied, workflowRefOf } from "./arguments.js";
import type { Pin } from "./results.js";

export type PinOptions =
  /** `port` is the one that a branching node takes. */
  | { output: unknown; port?: string }
  /** Takes both from the node's run there: in that round, or the first in which it succeeded. */
  | { fromExecutionId: string; iteration?: number[] };

export interface PinCalls {
  /** Sets a node's pin, or replaces it. PRODUCTION runs never see it. */
  set(workflowId: string, nodeId: string, options: PinOptions): Promise<void>;
  delete(workflowId: string, nodeId: string): Promise<void>;
  /** Oldest first. */
  list(workflowId: string): Promise<Pin[]>;
}

const pinOptions = z.strictObject({
  output: z.unknown().optional(),
  port: z.string().optional(),
  fromExecutionId: z.string().optional(),
  iteration: z.array(z.int32()).optional(),
});

export function pinCalls(access: Access): PinCalls {
  return {
    set: (workflowId, nodeId, options) =>
      access.call(async ({ pins, workflows }) => {
        const { output, ...rest } = checked(pinOptions, options);
        const given = output === undefined ? undefined : copied(output, "output");
        await pins.pin(await workflowRefOf(workflows, workflowId), {
          ...rest,
          nodeId: checked(z.string(), nodeId, "nodeId"),
          output: given,
        });
      }),

    delete: (workflowId, nodeId) =>
      access.call(
        async ({ pins, workflows }) =>
          void (await pins.unpin(await workflowRefOf(workflows, workflowId), checked(z.string(), nodeId, "nodeId"))),
      ),

    list: (workflowId) =>
      access.call(async ({ pins, workflows }) => {
        const stored = await pins.of(await workflows.get(await workflowRefOf(workflows, workflowId)));
        return stored.map((pin) => ({ ...pin, ports: pin.ports ?? [OUTPUT_PORT], pinnedAt: new Date(pin.pinnedAt) }));
      }),
  };
}
