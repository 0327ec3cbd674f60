import { setImmediate as nextTurn } from "node:timers/promises";
import { StepgraphError } from "../errors/stepgraph-error.js";
import { quote } from "../graph/diagnostic.js";
import type { Files } from "../graph/files.js";
import type { NodeType } from "../graph/node-type.js";
import type { Plan } from "../graph/plan.js";
import type { AwaitedEvent, Question } from "../graph/wait.js";
import type { InteractionRequested } from "../runtime/history/events.js";
import { exceededLimit } from "../values/extent.js";
import type { Json } from "../values/json.js";
import type { Limits } from "../values/limits.js";
import { insist, type Line, readAnswer, readPayload } from "./dialogue.js";
import { storeFile } from "./input-files.js";
import { EndOfInput, type LineReader } from "./line-reader.js";
import type { Progress } from "./progress.js";
import { printLines } from "./terminal.js";

/** The reason for aborting a question that will be asked again. */
export const POSTPONED = new Error("The question was postponed.");

interface Asker {
  label: string;
  type: NodeType | undefined;
}

export interface InterviewerOptions {
  progress: Progress;
  files: Files;
  limits: Limits;
  /** The one reader of standard input. */
  reader(): LineReader;
  /** Standard input closed while something was wanted of it. */
  onEndOfInput(message: string): void;
}

/** Puts a run's questions, and its waits for events, to the terminal: one at a time, in the order in which they came. */
export class Interviewer {
  private queue: Promise<unknown> = Promise.resolve();
  /** A wait doesn't name its node. The event that announces it does, and holds the same schema object. */
  private readonly askers = new WeakMap<object, Asker>();
  /** A key has one event, which every node that waits for it gets. */
  private readonly payloads = new Map<string, Json>();

  constructor(private readonly options: InterviewerOptions) {}

  async see(event: InteractionRequested, plan: Plan): Promise<void> {
    const { nodeId, iteration, answerSchema } = await event.interaction();
    const label = this.options.progress.labelOf(plan, nodeId, iteration);
    this.askers.set(answerSchema as object, { label, type: plan.nodesById.get(nodeId)?.type });
  }

  /** Rejects once the signal aborts. */
  obtain(wait: Question | AwaitedEvent, signal: AbortSignal): Promise<Json> {
    const turn = this.queue.then(() => this.takeTurn(wait, signal));
    this.queue = turn.catch(() => {});
    return turn;
  }

  /** Resolves once all that was asked has been answered or withdrawn, so that nothing more is printed. */
  settled(): Promise<unknown> {
    return this.queue;
  }

  private async takeTurn(wait: Question | AwaitedEvent, signal: AbortSignal): Promise<Json> {
    signal.throwIfAborted();
    // The last answer is committed in the next turn of the event loop, and may withdraw this question.
    await nextTurn();
    await nextTurn();
    signal.throwIfAborted();
    if (wait.kind === "event" && this.payloads.has(wait.key)) return this.payloads.get(wait.key) as Json;

    const { progress, files, limits } = this.options;
    const reader = this.options.reader();
    const line: Line = {
      say: (lines) => printLines(process.stderr, lines),
      read: (prompt) => reader.read(prompt, signal),
      attach: (path) => storeFile(path, files, limits),
    };
    const wanted = wait.kind === "event" ? `the event ${quote(wait.key)}` : `an answer to ${this.askerOf(wait).label}`;
    reader.dropTyped();
    if (reader.isTerminal) progress.hold();
    try {
      return await (wait.kind === "event" ? this.askForEvent(line, wait) : this.ask(line, wait));
    } catch (error) {
      if (signal.aborted && signal.reason !== POSTPONED) line.say([`No longer waiting for ${wanted}.`]);
      if (!(error instanceof EndOfInput)) throw error;
      return this.giveUp(wanted, signal);
    } finally {
      if (reader.isTerminal) progress.release();
    }
  }

  private askerOf({ answerSchema }: Question): Asker {
    return this.askers.get(answerSchema) as Asker;
  }

  private ask(line: Line, question: Question): Promise<Json> {
    const { label, type } = this.askerOf(question);
    const [first, ...rest] = question.prompt.split(/\r?\n/);
    line.say([`? ${label}: ${first}`, ...rest.map((text) => `  ${text}`)]);
    return insist(line, async () => {
      const answer = this.withinLimits(await readAnswer(line, question.answerSchema));
      type?.resume?.(question, answer);
      return answer;
    });
  }

  private async askForEvent(line: Line, { key }: AwaitedEvent): Promise<Json> {
    line.say([`? Waiting for the event ${quote(key)}.`]);
    const payload = await insist(line, async () => this.withinLimits(await readPayload(line)));
    this.payloads.set(key, payload);
    return payload;
  }

  private withinLimits(value: Json): Json {
    const excess = exceededLimit(value, this.options.limits);
    if (excess !== undefined) throw new StepgraphError("LIMIT_EXCEEDED", `That ${excess}.`);
    return value;
  }

  /** The run is stopped, and that withdraws this wait and those behind it. */
  private giveUp(wanted: string, signal: AbortSignal): Promise<never> {
    return new Promise((_, reject) => {
      signal.addEventListener("abort", () => reject(signal.reason));
      this.options.onEndOfInput(
        `The run needs ${wanted}, but standard input is closed. Run it in a terminal, or pipe in a line for each answer.`,
      );
    });
  }
}
