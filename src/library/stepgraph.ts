import { z } from "zod";
import type { NodeType } from "../graph/node-type.js";
import type { HostTool } from "../nodes/ai/tool-definition.js";
import { registryWith } from "../nodes/custom.js";
import { HOST } from "../runtime/access/actor.js";
import { actingAs } from "../runtime/audit/acting.js";
import type { Log } from "../runtime/log.js";
import type { TracingOptions } from "../runtime/observe/tracing.js";
import { DEFAULT_TENANT } from "../runtime/tenants.js";
import { ROLES } from "../runtime/work/defaults.js";
import type { Handler } from "../server/handler.js";
import { DEFAULT_LIMITS, type Limits } from "../values/limits.js";
import { Access } from "./access.js";
import { type KeyCalls, keyCalls } from "./api-keys.js";
import { checked, copied } from "./arguments.js";
import { type AuditCalls, auditCalls } from "./audit.js";
import { type ConversationCalls, conversationCalls } from "./conversations.js";
import { type DebugCalls, debugCalls } from "./debug.js";
import { type ExecutionCalls, executionCalls } from "./executions.js";
import { type FileCalls, fileCalls } from "./files.js";
import { type ForecastCalls, forecastCalls } from "./forecasts.js";
import { openInstance } from "./instance.js";
import { type KnowledgeCalls, knowledgeCalls } from "./knowledge.js";
import { type ModelCalls, modelCalls } from "./models.js";
import { type PinCalls, pinCalls } from "./pins.js";
import { type PreviewCalls, previewCalls } from "./previews.js";
import { type QuestionCalls, questionCalls } from "./questions.js";
import { type RecordingCalls, recordingCalls } from "./recordings.js";
import { type SecretCalls, secretCalls } from "./secrets.js";
import { checkSettings, type GivenSettings } from "./settings.js";
import { type WorkflowCalls, workflowCalls } from "./workflows.js";

/** The library reads no environment variable: the host's `DATABASE_URL` is the host's. */
export interface StepgraphOptions extends GivenSettings {
  /** Node types of your own, made with `defineNode`. */
  nodes?: readonly NodeType[];
  /** Tools of your own, made with `defineTool`, for `tool` nodes and agents. */
  tools?: readonly HostTool[];
  /** A pino logger fits. By default, warnings and errors go to the console. */
  log?: Log;
  /** Where OpenTelemetry spans go. Without it, none are made. */
  tracing?: TracingOptions;
}

export interface Stepgraph {
  workflows: WorkflowCalls;
  executions: ExecutionCalls;
  questions: QuestionCalls;
  conversations: ConversationCalls;
  files: FileCalls;
  debug: DebugCalls;
  pins: PinCalls;
  previews: PreviewCalls;
  forecasts: ForecastCalls;
  recordings: RecordingCalls;
  secrets: SecretCalls;
  keys: KeyCalls;
  audit: AuditCalls;
  models: ModelCalls;
  knowledge: KnowledgeCalls;
  /** Gives a payload to every `wait_event` node that waits for the key, now or later. False for a repeat. */
  sendEvent(key: string, payload?: unknown): Promise<boolean>;
  /** The GraphQL API, for a server of your own. The first call loads it, and makes the admin key if none was given. */
  handler(): Promise<Handler>;
  /** Lets calls in flight finish within `graceMs`. Unfinished executions go on elsewhere, or at the next start. */
  close(options?: { graceMs?: number }): Promise<void>;
}

const CONSOLE_LOG: Log = {
  info: () => {},
  warn: (fields, message) => console.warn(`Stepgraph: ${message}`, fields),
  error: (fields, message) => console.error(`Stepgraph: ${message}`, fields),
};

function isLog(log: unknown): boolean {
  return Object.keys(CONSOLE_LOG).every((level) => typeof Object(log)[level] === "function");
}

const limitNames = Object.keys(DEFAULT_LIMITS) as (keyof Limits)[];

function having<Thing>(method: string): z.ZodType<Thing> {
  return z.custom<Thing>((thing) => typeof Object(thing)[method] === "function", `it needs the method ${method}`);
}

const tracingSchema = z
  .strictObject({
    exporter: having<TracingOptions["exporter"]>("export").optional(),
    spanProcessor: having<TracingOptions["spanProcessor"]>("onEnd").optional(),
    resource: z.record(z.string(), z.custom<NonNullable<TracingOptions["resource"]>[string]>()).optional(),
    sampleRatio: z.number().min(0).max(1).optional(),
  })
  .refine(({ exporter, spanProcessor }) => !exporter !== !spanProcessor, "it needs either exporter or spanProcessor");

const optionsSchema = z.strictObject({
  data: z.string().optional(),
  databaseUrl: z.string().optional(),
  adminKey: z.string().optional(),
  secretKey: z.string().optional(),
  spareSecretKey: z.string().optional(),
  allowHosts: z.array(z.string()).optional(),
  grantHosts: z.array(z.string()).optional(),
  grantModel: z.array(z.string()).optional(),
  corsOrigins: z.array(z.string()).optional(),
  publicUrl: z.string().optional(),
  defaultProvider: z.strictObject({ baseUrl: z.string().optional(), apiKey: z.string().optional() }).optional(),
  jwt: z
    .strictObject({
      jwksUrl: z.string(),
      issuer: z.string(),
      audience: z.string(),
      tenantClaim: z.string().optional(),
      scopesClaim: z.string().optional(),
      allowDefaultTenant: z.boolean().optional(),
    })
    .optional(),
  keyLimits: z
    .strictObject({ requestsPerMinute: z.number().optional(), subscriptions: z.number().optional() })
    .optional(),
  role: z.enum(ROLES).optional(),
  directDatabaseUrl: z.string().optional(),
  redisUrl: z.string().optional(),
  maxExecutions: z.number().optional(),
  takeoverMs: z.number().optional(),
  graceMs: z.number().optional(),
  keepSucceededDays: z.number().optional(),
  keepFailedDays: z.number().optional(),
  limits: z.partialRecord(z.enum(limitNames), z.number().optional()).optional(),
  nodes: z.array(z.custom<NodeType>()).optional(),
  tools: z.array(z.custom<HostTool>()).optional(),
  log: z.custom<Log>(isLog, "it needs the methods info, warn and error").optional(),
  tracing: tracingSchema.optional(),
});

const closeOptions = z.strictObject({ graceMs: z.int32().min(0).optional() });

export async function openStepgraph(options: StepgraphOptions): Promise<Stepgraph> {
  const { nodes, tools, log = CONSOLE_LOG, tracing, ...given } = checked(optionsSchema, options);
  const settings = checkSettings(given, (name) => `options.${name in DEFAULT_LIMITS ? "limits." : ""}${name}`);
  const instance = await openInstance({ settings, registry: registryWith(nodes, tools), log, tracing });
  const access = new Access(actingAs(instance.runtime, HOST));
  try {
    await access.call((runtime) => runtime.recover());
  } catch (error) {
    await instance.close();
    throw error;
  }

  return {
    workflows: workflowCalls(access),
    executions: executionCalls(access),
    questions: questionCalls(access),
    conversations: conversationCalls(access),
    files: fileCalls(access),
    debug: debugCalls(access),
    pins: pinCalls(access),
    previews: previewCalls(access),
    forecasts: forecastCalls(access),
    recordings: recordingCalls(access),
    secrets: secretCalls(access),
    keys: keyCalls(access),
    audit: auditCalls(access),
    models: modelCalls(access),
    knowledge: knowledgeCalls(access),
    sendEvent: (key, payload) =>
      access.call(({ events }) =>
        events.send(DEFAULT_TENANT, checked(z.string(), key, "key"), copied(payload, "payload")),
      ),
    handler: () => access.call(() => instance.handler()),
    async close(how = {}): Promise<void> {
      // Until the nodes in flight have ended, they may still read through the library.
      await instance.drain(checked(closeOptions, how).graceMs).finally(() => {
        access.isClosed = true;
        return instance.close();
      });
    },
  };
}
