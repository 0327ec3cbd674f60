import { setTimeout as sleep } from "node:timers/promises";
import { type Client, createClient } from "graphql-ws";
import { request } from "undici";
import WebSocket from "ws";
import type { Dice } from "./dice.js";
import type { Findings } from "./findings.js";
import type { Instance } from "./instance.js";
import type { Reply } from "./service.js";

const RETRY_MS = 200;

const EVENTS = `subscription($id: ID!, $after: Int) { event: executionEvents(executionId: $id, after: $after) {
  type: __typename seq at
  ... on NodeExecuteBefore { nodeId iteration }
  ... on NodeExecuteAfter { nodeId iteration status nodeRun { output } }
  ... on InteractionRequested { interaction { id } }
} }`;

export interface RunEvent {
  type: string;
  seq: number;
  at: string;
  nodeId?: string;
  iteration?: number[];
  nodeRun?: { output: { body?: Reply } | null };
  interaction?: { id: string };
}

interface ApiError {
  message: string;
  extensions?: { code?: string };
}

interface EventResult {
  data?: { event: RunEvent } | null;
  errors?: ApiError[];
}

/** A client behind a load balancer: each try goes to any instance, and it tries again where the manual says so. */
export class Api {
  repeatedRequests = 0;
  reconnects = 0;
  private readonly sockets = new Map<string, Client>();
  private isClosed = false;

  constructor(
    private readonly instances: Instance[],
    private readonly key: string,
    private readonly findings: Findings,
  ) {}

  /** Gives the root field. `onceDone` is the code by which a repeat learns that an earlier try took effect. */
  async ask(dice: Dice, query: string, variables: object, onceDone?: string) {
    for (let tries = 1; ; tries++) {
      const { data, errors } = await this.post(await this.anyOrigin(dice), { query, variables }, "application/json")
        .then(({ body }) => body.text())
        .then(JSON.parse, () => ({}));
      if (data && !errors) return data[Object.keys(data)[0]];
      if (tries > 1 && onceDone && errors?.[0].extensions?.code === onceDone) return undefined;
      if (errors) this.judge(errors, query, variables);
      this.repeatedRequests++;
      await sleep(RETRY_MS);
    }
  }

  /** Hands over an execution's events until its subscription completes, over a socket or as server-sent events. */
  async follow(dice: Dice, id: string, onEvent: (event: RunEvent) => void): Promise<void> {
    const variables = { id, after: 0 };
    for (;;) {
      const origin = await this.anyOrigin(dice);
      const operation = { query: EVENTS, variables };
      const results = dice.below(4) === 0 ? this.stream(origin, operation) : this.socketTo(origin).iterate(operation);
      try {
        for await (const { data, errors } of results as AsyncIterable<EventResult>) {
          if (errors || !data) throw errors;
          variables.after = data.event.seq;
          onEvent(data.event);
        }
        return;
      } catch (failure) {
        // A list of GraphQL errors, or the connection's own failure.
        if (Array.isArray(failure)) this.judge(failure, EVENTS, variables);
      }
      this.reconnects++;
      await sleep(RETRY_MS);
    }
  }

  /** Whatever is still being tried waits for ever. */
  close(): void {
    this.isClosed = true;
  }

  private async anyOrigin(dice: Dice): Promise<string> {
    for (;;) {
      if (this.isClosed) await new Promise(() => {});
      const { origin } = dice.pick(this.instances);
      if (origin) return origin;
      await sleep(10);
    }
  }

  private post(origin: string, operation: object, accept: string) {
    const headers = { accept, "content-type": "application/json", authorization: `Bearer ${this.key}` };
    return request(`${origin}/graphql`, { method: "POST", headers, body: JSON.stringify(operation) });
  }

  private async *stream(origin: string, operation: object): AsyncIterable<EventResult> {
    const { body } = await this.post(origin, operation, "text/event-stream");
    let unread = "";
    for await (const text of body.setEncoding("utf8")) {
      const lines = (unread + text).split("\n");
      unread = lines.pop() ?? "";
      for (const line of lines) {
        if (line === "event: complete") return;
        if (line.startsWith("data: {")) yield JSON.parse(line.slice("data: ".length));
      }
    }
    throw new Error("The stream ended before it was complete.");
  }

  private socketTo(origin: string): Client {
    const socket =
      this.sockets.get(origin) ??
      createClient({
        url: `${origin.replace("http", "ws")}/graphql`,
        connectionParams: { authorization: `Bearer ${this.key}` },
        webSocketImpl: WebSocket,
        retryAttempts: 0,
        lazyCloseTimeout: 5000,
      });
    this.sockets.set(origin, socket);
    return socket;
  }

  /** Any other error is a violation. The client still tries again, so that the rest of its run is checked. */
  private judge([{ message, extensions }]: ApiError[], query: string, variables: object): void {
    if (extensions?.code === "UNAVAILABLE") return;
    const operation = `${/\{ ([^(]+)/.exec(query)?.[1]} ${JSON.stringify(variables)}`;
    this.findings.add("only documented errors", `${extensions?.code} "${message}" for ${operation}`);
  }
}
