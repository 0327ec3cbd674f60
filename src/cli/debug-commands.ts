import type { NamedBreakpoint } from "../engine/stepping.js";
import { StepgraphError } from "../errors/stepgraph-error.js";
import { quote } from "../graph/diagnostic.js";
import type { LocalSession } from "../runtime/local/local-session.js";
import { describeBreakpoint, describePlace, describeValue, MAX_LISTED_NODES } from "./debug-display.js";
import { readBreakpoint } from "./debug-flags.js";
import { type Inspector, readPlace } from "./debug-inspector.js";
import { type DebugCommand, helpLines, misuse } from "./debug-syntax.js";
import { readJsonText } from "./read-json.js";

export interface CommandParts {
  session: LocalSession;
  inspector: Inspector;
  /** Lets the session run, with its questions and its progress on the terminal. */
  move(action: () => Promise<void>): Promise<void>;
  quit(): void;
}

/** Carries out what is typed at the debugger's prompt. */
export class DebugCommands {
  /** By their numbers, which stay as they are when others are deleted. */
  readonly breakpoints = new Map<number, NamedBreakpoint>();
  private lastNumber = 0;

  constructor(private readonly parts: CommandParts) {}

  /** Gives the lines to show. A refusal throws, and changes nothing. */
  async carryOut({ name, place, argument }: DebugCommand): Promise<string[]> {
    const { session, inspector } = this.parts;
    switch (name) {
      case "step":
        return this.move(() => session.step(argument === "" ? {} : readPlace(argument)));
      case "continue":
        return this.move(() => session.continue([...this.breakpoints.values()]));
      case "back":
        await session.stepBack();
        return ["Stepped back.", ...describePlace(session)];
      case "print":
        return inspector.print(argument, place);
      case "show":
        return inspector.show(argument);
      case "where":
        return describePlace(session, MAX_LISTED_NODES);
      case "set":
        return this.set(argument);
      case "break":
        return [this.addBreakpoint(readBreakpoint(session.state.plan, argument))];
      case "delete":
        return this.delete(argument);
      case "list":
        return this.list();
      case "help":
        return helpLines();
      case "quit":
        this.parts.quit();
        return [];
    }
  }

  /** Gives the line that says so. */
  addBreakpoint(breakpoint: NamedBreakpoint): string {
    const text = describeBreakpoint(breakpoint);
    const [number = ++this.lastNumber] =
      [...this.breakpoints].find(([, each]) => describeBreakpoint(each) === text) ?? [];
    this.breakpoints.set(number, breakpoint);
    return `Breakpoint ${number}: ${text}`;
  }

  private async move(action: () => Promise<void>): Promise<string[]> {
    await this.parts.move(action);
    return describePlace(this.parts.session);
  }

  private async set(argument: string): Promise<string[]> {
    const [, name, json] = /^(?:\$vars\.)?([^\s=]+)(?:\s*=\s*|\s+)(.+)$/s.exec(argument) ?? [];
    if (name === undefined || json === undefined) throw misuse("set");
    const value = await readJsonText(json, "value");
    const { session } = this.parts;
    const isNew = !Object.hasOwn(session.state.variables, name);
    await session.setVariable(name, value);
    return describeValue(value, `$vars.${name}${isNew ? " (new)" : ""}`);
  }

  private list(): string[] {
    if (this.breakpoints.size === 0) return ["There are no breakpoints."];
    return [...this.breakpoints].map(([number, each]) => `Breakpoint ${number}: ${describeBreakpoint(each)}`);
  }

  private delete(which: string): string[] {
    const all = [...this.breakpoints];
    const meant = all.filter(([number, { nodeId }]) => ["*", nodeId, String(number)].includes(which));
    if (meant.length === 0) {
      throw new StepgraphError("BAD_USER_INPUT", `There is no breakpoint ${quote(which)}. Type "list" to see them.`);
    }
    for (const [number] of meant) this.breakpoints.delete(number);
    return meant.map(([number, each]) => `Deleted breakpoint ${number}: ${describeBreakpoint(each)}`);
  }
}
