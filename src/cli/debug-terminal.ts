import { EventEmitter, once } from "node:events";
import type { Directions } from "../engine/directions.js";
import type { Ended } from "../engine/records.js";
import type { NamedBreakpoint } from "../engine/stepping.js";
import { StepgraphError } from "../errors/stepgraph-error.js";
import type { AwaitedEvent, Question } from "../graph/wait.js";
import type { ExecutionEvent } from "../runtime/history/events.js";
import { ChildJournals } from "../runtime/local/child-journals.js";
import { LocalRuns, type LocalWorkflow } from "../runtime/local/local-runs.js";
import { LocalSession } from "../runtime/local/local-session.js";
import type { Json } from "../values/json.js";
import { DebugCommands } from "./debug-commands.js";
import { complete } from "./debug-completion.js";
import { describePlace } from "./debug-display.js";
import { Inspector } from "./debug-inspector.js";
import { type DebugCommand, readCommand } from "./debug-syntax.js";
import { type Interviewer, POSTPONED } from "./interviewer.js";
import { EndOfInput, LineReader } from "./line-reader.js";
import { describeEnd, type Progress } from "./progress.js";
import { connectTerminal, type OpenedFile } from "./run-setup.js";
import { watchInterrupts } from "./signals.js";
import { printLines } from "./terminal.js";

const PROMPT = "(debug) ";

function say(lines: string[]): void {
  printLines(process.stderr, lines);
}

/** Shares the terminal between the debugger's prompt and the run, which has it only during a move. */
export class DebugTerminal {
  private readonly reader: LineReader;
  private readonly progress: Progress;
  private readonly interviewer: Interviewer;
  private readonly session: LocalSession;
  private readonly commands: DebugCommands;
  /** Its reason is a message, where the user did not ask to quit. */
  private readonly quitting = new AbortController();
  /** Set during a move. It aborts when the user wants the prompt back. */
  private moving: AbortController | undefined;
  /** Tells the questions that were kept back of the next move. */
  private readonly moves = new EventEmitter().setMaxListeners(0);
  private lastStep: DebugCommand | undefined;

  constructor(file: OpenedFile, workflow: LocalWorkflow) {
    const { limits } = file.settings;
    const { progress, interviewer, options } = connectTerminal(file, {
      reader: () => this.reader,
      onEndOfInput: (why) => this.quit(why),
    });
    const runs = new LocalRuns({
      ...options,
      obtain: (wait, signal) => this.obtain(wait, signal),
      onEvent: (event, plan, depth) => this.isNoise(event) || options.onEvent(event, plan, depth),
      childJournals: new ChildJournals(),
    });
    const session = new LocalSession({ runs, workflow, limits });
    const inspector = new Inspector(session, { limits });
    const commands = new DebugCommands({
      session,
      inspector,
      move: (action) => this.move(action),
      quit: () => this.quit(),
    });
    this.reader = new LineReader((line) =>
      this.moving ? [[], line] : complete(line, { session, inspector, commands }),
    );
    this.progress = progress;
    this.interviewer = interviewer;
    this.session = session;
    this.commands = commands;
  }

  /** Takes commands until the user quits. A run that has not ended by then is stopped. */
  async converse(input: Json, directions: Directions, breakpoints: NamedBreakpoint[]): Promise<Ended> {
    const { session, progress, commands } = this;
    watchInterrupts({ interrupt: () => this.interrupt(), terminate: () => this.quit() });
    if (this.reader.isTerminal) say(['Type "help" for the commands.']);
    say(breakpoints.map((breakpoint) => commands.addBreakpoint(breakpoint)));
    await session.start(input, { directions });
    say(describePlace(session));
    while (!this.quitting.signal.aborted) await this.takeCommand();

    await session.stop();
    await this.interviewer.settled();
    progress.sumUp();
    const ended = session.state.ended as Ended;
    const { reason } = this.quitting.signal;
    if (ended.status === "STOPPED") say([reason ? `error: ${reason}` : describeEnd(ended)]);
    return ended;
  }

  private async takeCommand(): Promise<void> {
    const { session, progress, quitting } = this;
    const { position } = session.state;
    const line = await this.readLine();
    if (line === undefined) return this.quit();
    // A timer, or a sub-workflow, goes on while the prompt is open.
    const hasMoved = session.state.position !== position;
    if (hasMoved) {
      progress.sumUp();
      say(describePlace(session));
    }
    try {
      const command = line.trim() === "" ? this.lastStep : readCommand(line);
      // That step was meant for a place that the session has left.
      if (command === undefined || (hasMoved && command.name === "step")) return;
      const lines = await this.commands.carryOut(command);
      if (command.name === "step") this.lastStep = command;
      if (!quitting.signal.aborted) say(lines);
    } catch (error) {
      if (!(error instanceof StepgraphError)) throw error;
      say(`error: ${error.message}`.split("\n"));
    }
  }

  /** Undefined if there will be no more. */
  private async readLine(): Promise<string | undefined> {
    const { signal } = this.quitting;
    this.progress.hold();
    try {
      return await this.reader.read(PROMPT, signal);
    } catch (error) {
      if (error instanceof EndOfInput || signal.aborted) return undefined;
      throw error;
    } finally {
      this.progress.release();
    }
  }

  private async move(action: () => Promise<void>): Promise<void> {
    const moving = new AbortController();
    this.moving = moving;
    this.progress.begin();
    this.moves.emit("move");
    try {
      await action();
    } finally {
      moving.abort(POSTPONED);
      await this.interviewer.settled();
      this.moving = undefined;
      this.progress.sumUp();
    }
  }

  /** A question is asked only during a move, so that no command is taken for its answer. */
  private async obtain(wait: Question | AwaitedEvent, signal: AbortSignal): Promise<Json> {
    for (;;) {
      while (!this.moving || this.moving.signal.aborted) await once(this.moves, "move", { signal });
      try {
        return await this.interviewer.obtain(wait, AbortSignal.any([signal, this.moving.signal]));
      } catch (error) {
        if (error !== POSTPONED) throw error;
      }
    }
  }

  /** Each step back would else list the nodes that it cuts off, and all that were still to come. */
  private isNoise(event: ExecutionEvent): boolean {
    if (event.type !== "NodeExecuteAfter") return false;
    const isUndone = event.status === "STOPPED" && this.session.state.aborted?.reason === "steppedBack";
    return isUndone || event.nodeRun.skipReason === "EXECUTION_ENDED";
  }

  private interrupt(): void {
    const { moving, session } = this;
    if (moving === undefined || moving.signal.aborted) {
      this.quit();
      return;
    }
    moving.abort(POSTPONED);
    session.interrupt();
    if (session.state.agenda.running > 0) say(["Pausing once the calls in flight have ended. Ctrl-C again quits."]);
  }

  private quit(why: string | null = null): void {
    this.quitting.abort(why);
    this.session.abort();
  }
}
