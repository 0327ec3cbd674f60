import { NodeError, type NodeErrorOptions } from "../errors/node-error.js";
import { messageOf, StepgraphError } from "../errors/stepgraph-error.js";
import type { Rounds } from "../graph/container.js";
import { createRegistry, type NodeRegistry } from "../graph/node-registry.js";
import type { NodeContext, NodePorts, NodeReads, NodeType } from "../graph/node-type.js";
import type { Wait } from "../graph/wait.js";
import { isObject, type Json, type JsonObject, toText } from "../values/json.js";
import { toolNode, toolNodeWith } from "./ai/tool.js";
import type { HostTool } from "./ai/tool-definition.js";
import { checkToolDeclaration } from "./ai/tool-host.js";
import { BUILT_IN_NODES } from "./built-in.js";

/** Bounds a user's node that states no timeout, so that a promise which never settles can't hold a run for ever. */
const DEFAULT_TIMEOUT_MS = 60_000;

type Context = NodeContext<Record<string, unknown>>;

/** `JSON.stringify` would quietly make null or `{}` of these. */
function refuseLoss(_key: string, value: unknown): unknown {
  if (typeof value === "number" && !Number.isFinite(value)) throw new TypeError(`${value} is not a finite number.`);
  if (value instanceof Map || value instanceof Set) throw new TypeError("Make an object or a list of a Map or a Set.");
  return value;
}

/** A JSON copy of what a host's code gives, as `JSON.stringify` sees it. */
export function toJson(value: unknown): Json {
  return JSON.parse(JSON.stringify(value, refuseLoss) ?? "null") as Json;
}

function toOutput(value: unknown): Json {
  try {
    return toJson(value);
  } catch (error) {
    throw new NodeError("node.output", `The node gave something that is not JSON: ${(error as Error).message}`);
  }
}

/** The host may hold another copy of this package, whose `NodeError` is not ours. */
function rethrow(error: unknown): never {
  if (!(error instanceof Error)) throw new Error(toText(toOutput(error)) || "The node threw nothing.");
  if (error.name !== "NodeError") throw new Error(String(error.message));
  const { code, details, retryable, retryAfterMs } = error as Error & NodeErrorOptions & { code: string };
  const copied = details === undefined ? undefined : toOutput(details);
  const delay = Number.isFinite(retryAfterMs) ? retryAfterMs : undefined;
  throw new NodeError(String(code), error.message, { details: copied, retryable, retryAfterMs: delay });
}

/** Copies lists and plain objects. What a schema's transform made, such as a URL, is the node's own and stays whole. */
function copyConfig(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(copyConfig);
  if (!isObject(value) || Object.getPrototypeOf(value) !== Object.prototype) return value;
  return Object.fromEntries(Object.entries(value).map(([key, part]) => [key, copyConfig(part)]));
}

/** Values are shared with the journal and with other runs, so a user's node gets copies, which it may change. */
function withCopies(context: Context): Context {
  const once = <Value>(read: () => Value): (() => Value) => {
    let copy: { value: Value } | undefined;
    return () => {
      copy ??= { value: structuredClone(read()) };
      return copy.value;
    };
  };
  const [input, inputs, variables] = [
    once(() => context.input),
    once(() => context.inputs),
    once(() => context.variables),
  ];
  const {
    tenant,
    workflowId,
    files,
    limits,
    executionId,
    nodeId,
    attempt,
    startedAt,
    idempotencyKey,
    cancellation,
    http,
  } = context;
  return {
    config: copyConfig(context.config) as Context["config"],
    get input(): Json {
      return input();
    },
    get inputs(): Json[] {
      return inputs();
    },
    get variables(): JsonObject {
      return variables();
    },
    get signal(): AbortSignal {
      return context.signal;
    },
    tenant,
    workflowId,
    files,
    limits: { ...limits },
    executionId,
    nodeId,
    attempt,
    startedAt,
    idempotencyKey,
    cancellation,
    http,
    get models(): Context["models"] {
      return context.models;
    },
    get knowledge(): Context["knowledge"] {
      return context.knowledge;
    },
    isSet: (field) => context.isSet(field),
    evaluate: (...path) => structuredClone(context.evaluate(...path)),
    take: (port) => context.take(port),
    assign: (name, value) => context.assign(name, toOutput(value)),
    update: (name, change) => context.update(name, (current) => toOutput(change(structuredClone(current)))),
    stream: (text) => context.stream(String(text)),
    restartStream: () => context.restartStream(),
    noteUsage: (usage) => context.noteUsage(usage),
    share: (key, open) => context.share(key, open),
    sleepUntil: (time) => context.sleepUntil(time),
    waitFor: (wait, expiresMs) => context.waitFor(toOutput(wait) as Wait, expiresMs),
    startChild: (child, childInput) => context.startChild(child, toOutput(childInput)),
    describeWorkflow: (child) => context.describeWorkflow(child),
    enter: (rounds) => context.enter(toOutput(rounds) as Rounds),
    breakLoop: () => context.breakLoop(),
    hide: (secret) => context.hide(secret),
    mask: (value) => context.mask(value),
    untimed: (wait) => context.untimed(Promise.resolve(wait)),
    log: (line) => context.log(String(line)),
  };
}

function checkDeclaration(type: NodeType): void {
  const declared: Partial<Record<keyof NodeType, unknown>> = isObject(type) ? type : {};
  const { name, description, config, run } = declared;
  const problem = [
    typeof name === "string" && name !== "" ? undefined : "a name",
    typeof description === "string" ? undefined : "a description",
    isObject(config) && "shape" in config && "_zod" in config ? undefined : "a config that is a Zod 4 z.object()",
    typeof run === "function" ? undefined : "a run function",
  ].find(Boolean);
  if (problem === undefined) return;
  const which = typeof name === "string" ? `The node type ${JSON.stringify(name)}` : "A node type";
  throw new StepgraphError("BAD_USER_INPUT", `${which} needs ${problem}. Declare it with defineNode.`);
}

function adopt(type: NodeType): NodeType {
  checkDeclaration(type);
  return {
    ...type,
    timeoutMs: type.timeoutMs ?? DEFAULT_TIMEOUT_MS,
    varies: type.varies ?? true,
    // These get the config as written, which may be wrong in ways that their author didn't foresee.
    ports(config): NodePorts {
      try {
        return type.ports?.(config) ?? {};
      } catch {
        return {};
      }
    },
    reads(config): NodeReads {
      try {
        return { input: true, ...type.reads?.(config) };
      } catch {
        return {};
      }
    },
    check(config, isSet): string[] {
      try {
        type.ports?.(config);
        type.reads?.(config);
        return type.check?.(config, isSet) ?? [];
      } catch (error) {
        return [`its type could not read this config: ${messageOf(error)}`];
      }
    },
    resume:
      type.resume &&
      ((wait, payload) => {
        try {
          const { output, port } = (type.resume as NonNullable<NodeType["resume"]>)(
            structuredClone(wait),
            structuredClone(payload),
          );
          return { output: toOutput(output), port };
        } catch (error) {
          return rethrow(
            error instanceof Error && error.name === "NodeError"
              ? error
              : new NodeError("node.error", messageOf(error)),
          );
        }
      }),
    run(context): Json | Promise<Json> {
      try {
        const output: unknown = type.run(withCopies(context));
        const isThenable = isObject(output) && typeof output.then === "function";
        return isThenable ? Promise.resolve(output).then(toOutput, rethrow) : toOutput(output);
      } catch (error) {
        return rethrow(error);
      }
    },
  };
}

function adoptTool(tool: HostTool): HostTool {
  checkToolDeclaration(tool);
  const { name, description, parameters } = tool;
  const run: HostTool["run"] = (args, context) =>
    new Promise((resolve) => resolve(tool.run(args, context))).then(toOutput, rethrow);
  return { name, description, parameters, run };
}

/** The built-in node types, and a user's own. The host's tools travel in the type `tool`. */
export function registryWith(custom: readonly NodeType[] = [], tools: readonly HostTool[] = []): NodeRegistry {
  const builtIn = BUILT_IN_NODES.map((type) =>
    type === toolNode && tools.length > 0 ? toolNodeWith(tools.map(adoptTool)) : type,
  );
  return createRegistry([...builtIn, ...custom.map(adopt)]);
}
