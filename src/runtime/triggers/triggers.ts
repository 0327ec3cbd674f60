import type { HttpClient } from "../../graph/http-client.js";
import type { Store } from "../../store/store.js";
import type { Limits } from "../../values/limits.js";
import type { DebugSessions } from "../debug/sessions.js";
import type { History } from "../history/history.js";
import { type Hub, TRIGGERS } from "../hub.js";
import type { Log } from "../log.js";
import type { Events } from "../services/events.js";
import type { Executions } from "../services/executions.js";
import type { Questions } from "../services/questions.js";
import type { Secrets } from "../services/secrets.js";
import type { Starter } from "../services/starter.js";
import type { Versions } from "../services/versions.js";
import type { Workflows } from "../services/workflows.js";
import { Schedules } from "./schedules.js";
import { TelegramBots } from "./telegram/bots.js";
import { WebhookAnswers } from "./webhook-answers.js";
import { WebhookIntake } from "./webhook-intake.js";
import { WebhookTests } from "./webhook-tests.js";
import { Webhooks } from "./webhooks.js";

export interface TriggerServices {
  store: Store;
  hub: Hub;
  workflows: Workflows;
  versions: Versions;
  starter: Starter;
  executions: Executions;
  debugSessions: DebugSessions;
  history: History;
  events: Events;
  secrets: Secrets;
  questions: Questions;
  httpOf(tenant: string): HttpClient;
  /** Whether this is the one instance that listens to bots. */
  leads(): boolean;
}

/** What starts runs by itself. */
export interface Triggers {
  webhooks: Webhooks;
  webhookTests: WebhookTests;
  schedules: Schedules;
  telegram: TelegramBots;
  start(): void;
  close(): Promise<void>;
}

export function createTriggers(
  services: TriggerServices,
  { limits, log, publicUrl = "" }: { limits: Limits; log: Log; publicUrl?: string },
): Triggers {
  const { store, hub, workflows, versions, starter, executions, history, secrets } = services;
  const intake = new WebhookIntake(secrets, store.files, limits);
  const options = { ...services, intake, answers: new WebhookAnswers(store.waits, executions, history), publicUrl };
  const schedules = new Schedules(store, versions, starter, log);
  const telegram = new TelegramBots(services, log);
  const loops = [schedules, telegram];
  workflows.onPublication(() => hub.announce(TRIGGERS));
  for (const loop of loops) hub.watch(TRIGGERS, () => loop.nudge());
  return {
    webhooks: new Webhooks(options),
    webhookTests: new WebhookTests(options),
    schedules,
    telegram,
    start(): void {
      for (const loop of loops) loop.start();
    },
    async close(): Promise<void> {
      await Promise.all(loops.map((loop) => loop.close()));
    },
  };
}
