import { z } from "zod";
import type { NamesRequest, ScopeNames } from "../engine/preview/names.js";
import type { Evaluation, PreviewSyntax } from "../engine/preview.js";
import type { Access } from "./access.js";
import { checked, copied, refOf } from "./arguments.js";

export interface PreviewOptions {
  nodeId: string;
  /** By default the round that a session is paused in, else the one that failed, else the last. */
  iteration?: readonly number[];
  /** Takes the node, its edges and its names from this version. Values come from the execution by node id. */
  version?: number;
  /** Such as `config.output`, for a field that sees more than the rest of the config. */
  field?: string;
}

export interface ExpressionPreview extends Evaluation {
  /** The round that was looked at. */
  iteration: number[];
}

export interface ExpressionScope extends ScopeNames {
  /** The round that was looked at. */
  iteration: number[];
}

export interface PreviewCalls {
  /** Evaluates a template as the node saw it, or would see it. What is wrong with it comes back in `error`. */
  evaluate(
    executionId: string,
    template: string,
    options: PreviewOptions & { syntax?: PreviewSyntax },
  ): Promise<ExpressionPreview>;
  /** The names that a template can read there, with their shapes. */
  scope(executionId: string, options: PreviewOptions & NamesRequest): Promise<ExpressionScope>;
}

const place = z.strictObject({
  nodeId: z.string(),
  iteration: z.array(z.int32()).optional(),
  version: z.int32().optional(),
  field: z.string().optional(),
});
const evaluateOptions = place.extend({ syntax: z.enum(["text", "condition"]).optional() });
const scopeOptions = place.extend({
  path: z.array(z.string()).optional(),
  prefix: z.string().optional(),
  first: z.int().optional(),
  depth: z.int().optional(),
});

export function previewCalls(access: Access): PreviewCalls {
  return {
    evaluate: (executionId, template, options) =>
      access.call(async ({ previews }) => {
        const given = checked(evaluateOptions, options);
        const text = checked(z.string(), template, "template");
        const vantage = await previews.at(refOf(executionId), given);
        const { value, error } = await vantage.evaluate(text, given.syntax);
        return { value: copied(value, "value"), error, iteration: [...vantage.iteration] };
      }),

    scope: (executionId, options) =>
      access.call(async ({ previews }) => {
        const given = checked(scopeOptions, options);
        const vantage = await previews.at(refOf(executionId), given);
        return { ...(await vantage.names(given)), iteration: [...vantage.iteration] };
      }),
  };
}
