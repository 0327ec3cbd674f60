import { z } from "zod";
import type { Json, JsonObject } from "../values/json.js";
import type { Limits } from "../values/limits.js";
import type { Container, Rounds } from "./container.js";
import type { DataType } from "./data-type.js";
import type { DocumentNode } from "./document.js";
import type { Files } from "./files.js";
import type { Cancellation, HttpClient } from "./http-client.js";
import type { Knowledge } from "./knowledge.js";
import type { Models, ModelUsage } from "./models.js";
import type { Expansion } from "./parts.js";
import type { ToolSpec } from "./tools.js";
import type { Resumption, Wait } from "./wait.js";

/**
 * How the strings of a config field are read, given as `.meta({ template })` on its schema.
 * By default they are templates. In a `condition` the braces are optional and the result is true or false.
 * In a `url`, inserted values are percent-encoded. In a `key`, none may be null or empty.
 * A `literal` is never scanned.
 */
export type TemplateMode = "condition" | "url" | "key" | "literal";

/** A config field that holds any JSON. It is not walked at run time, so it costs nothing however large. */
export function jsonField(): z.ZodType<Json> {
  return z.unknown() as z.ZodType<Json>;
}

/** A config field that holds a list of any JSON. Unlike `z.array` it makes no copy, so a large list is stored once. */
export function listField(): z.ZodType<Json[]> {
  const field = z.unknown().check(({ value, issues }) => {
    if (!Array.isArray(value)) issues.push({ code: "invalid_type", expected: "array", input: value });
  });
  return field.meta({ type: "array" }) as z.ZodType<Json[]>;
}

/** A condition that is evaluated only when the node, or its container's next round, asks for it. */
export function deferredCondition(description: string): z.ZodType<string | boolean> {
  const condition = z.union([z.string(), z.boolean()], { error: "it must be an expression" });
  return condition.meta({ template: "condition", deferred: true, description });
}

export interface OutputField {
  name: string;
  type: DataType;
}

export interface NodePorts {
  /** Makes it a branching node: it has these ports in place of `output`, and picks among them with `take`. */
  branches?: string[];
  /** Gives it a `timeout` port, which is taken if what it waits for doesn't come in time. */
  expires?: boolean;
  /** The type of the whole output; `any` by default. */
  type?: DataType;
  /** The output's fields, where they are known. Each is a port of its own. */
  fields?: OutputField[];
}

/** What `run` reads beside its config. An earlier result is reused only where these are the same too. */
export interface NodeReads {
  /** `input` or `inputs`. */
  input?: boolean;
  /** The names that it reads of `variables`, or true for any. */
  variables?: string[] | true;
}

/** For a node that always reads what arrived. */
export function readsInput(): NodeReads {
  return { input: true };
}

export interface Closable {
  close(): Promise<void>;
  /** Once this is true, it is shared no more. */
  readonly isClosed?: boolean;
}

/** What one attempt of a node can see and do. */
export interface NodeContext<Config> {
  /** The config with templates and wires filled in, converted and checked. */
  readonly config: Config;
  /** `$input`: one value as it is, several keyed by their source, none as null. */
  readonly input: Json;
  /** `$inputs`: the values that arrived, in edge order. */
  readonly inputs: Json[];
  /** `$vars`, as they are now. The type must declare this in `reads`. */
  readonly variables: JsonObject;
  readonly tenant: string;
  readonly workflowId: string;
  readonly executionId: string;
  readonly nodeId: string;
  /** Counts from 1. */
  readonly attempt: number;
  /** When the node began, in milliseconds since 1970; the same in every attempt. */
  readonly startedAt: number;
  /** The same in every attempt of this node run, across retries and crashes. */
  readonly idempotencyKey: string;
  /** Aborts on a timeout or a stop. */
  readonly signal: AbortSignal;
  /** A cheaper stand-in for `signal`, which `http` takes. */
  readonly cancellation: Cancellation;
  readonly http: HttpClient;
  readonly files: Files;
  readonly models: Models;
  readonly knowledge: Knowledge;
  readonly limits: Limits;
  /** Whether the node has that config field, written or wired, even if nothing came of it in this run. */
  isSet(field: string): boolean;
  /** Evaluates a field whose schema has `.meta({ deferred: true })`, such as `["cases", 0, "condition"]`. */
  evaluate(...path: (string | number)[]): Json;
  /** Takes one of a branching node's ports. Several may be taken. */
  take(port: string): void;
  /** Sets a variable, in the same commit as the node's success. */
  assign(name: string, value: Json): void;
  /** The same, from the value that it has by then, so that nodes which run side by side lose nothing. */
  update(name: string, change: (current: Json | undefined) => Json): void;
  /** Sends a piece of the output's `text` to subscribers, and along `stream` edges. */
  stream(text: string): void;
  /** Withdraws the pieces so far: the next ones replace them. */
  restartStream(): void;
  /** Adds a call of a model to the execution's usage, whether or not the node goes on to succeed. */
  noteUsage(usage: ModelUsage): void;
  /**
   * Something that the execution's nodes share by a key, such as a connection. It is closed when the execution ends,
   * comes to rest or leaves this process, and opened anew by the next that asks. A failed opening is not kept.
   */
  share<Thing extends Closable>(key: string, open: () => Promise<Thing>): Promise<Thing>;
  /** Holds the node's result back until that time. The timer is stored, so it outlives the process. */
  sleepUntil(time: number): void;
  /** Makes the node wait, once `run` returns, until that comes or expires. Its `resume` then gives the output. */
  waitFor(wait: Wait, expiresMs?: number): void;
  /** Starts the published version of a workflow as a child, once however often a crash repeats this. Gives its id. */
  startChild(workflowId: string, input: Json): Promise<string>;
  /** The published version of a workflow, as a tool. */
  describeWorkflow(workflowId: string): Promise<ToolSpec>;
  /** For a container: runs its body once `run` returns. */
  enter(rounds: Rounds): void;
  /** Ends the innermost loop after this round. */
  breakLoop(): void;
  /** Masks a credential that the node came by, such as a token, in all that leaves this attempt. */
  hide(secret: string): void;
  /** The value as it will leave this attempt: the very same one, unless it holds a secret. */
  mask(value: Json): Json;
  /** Stops the clock of `timeoutMs` until that settles, for a wait that is not the node's own doing. */
  untimed<Value>(wait: Promise<Value>): Promise<Value>;
  log(line: string): void;
}

export interface ToolOffer {
  /** The config fields that `list` reads. It gets them filled in, and checked one by one. */
  fields: string[];
  list(context: NodeContext<Record<string, unknown>>): Promise<ToolSpec[]>;
}

/** One declaration gives a node its validation, ports, form and reference entry. */
export interface NodeType<Schema extends z.ZodObject = z.ZodObject> {
  name: string;
  description: string;
  config: Schema;
  /** An attempt then starts only once its start is committed, counts against `maxConcurrency`, and may read secrets. */
  sideEffects?: boolean;
  /** False for a node with side effects that stores its config for others to read. */
  secrets?: boolean;
  /** The same config and input may give another result, so a replay takes the recorded one. */
  varies?: boolean;
  container?: Container;
  /** Its `text` is said to a chat user, and `stream` edges lead into it. */
  isReply?: boolean;
  /** For a container that makes its own body. It gets the node as written, and passes its `retry` and such on. */
  expand?(node: DocumentNode, registry: ReadonlyMap<string, NodeType>): Expansion;
  /** Bounds one attempt, unless the node sets its own. */
  timeoutMs?: number;
  /** Gets the config as written: it may hold templates, and may be invalid. */
  ports?(config: JsonObject): NodePorts;
  /** Gets the config as written. */
  reads?(config: JsonObject): NodeReads;
  /** The variables in which it keeps a conversation's memory. They begin as empty lists, and it may read them. */
  remembers?(config: JsonObject): string[];
  /** How an agent learns what to tell its model about a node of this type. */
  offers?: ToolOffer;
  /** The fields that are not templates, where that depends on the config as written. */
  literalFields?(config: JsonObject): string[];
  /** Problems that no single field shows. `isSet` tells whether a field is written or wired. */
  check?(config: JsonObject, isSet: (field: string) => boolean): string[];
  /** Gives the output. Throw a `NodeError` to fail under a code of your own. */
  run(context: NodeContext<z.output<Schema>>): Json | Promise<Json>;
  /** Gets what the node waited for. A `NodeError` refuses an answer to a question, and else fails the attempt. */
  resume?(wait: Wait, payload: Json): Resumption;
}

/** Declares a node type, with `context.config` typed from its schema. */
export function defineNode<Schema extends z.ZodObject>(type: NodeType<Schema>): NodeType<Schema> {
  return type;
}
