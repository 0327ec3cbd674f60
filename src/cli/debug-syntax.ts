import { StepgraphError } from "../errors/stepgraph-error.js";
import { nearestName, quote } from "../graph/diagnostic.js";

interface Syntax {
  short: string;
  /** What follows the name; in brackets, if it may be left out. */
  takes: string;
  does: string;
}

export const COMMANDS = {
  step: { short: "s", takes: "[NODE]", does: "run the next nodes, or only this one" },
  continue: { short: "c", takes: "", does: "run on to a breakpoint or the end; Ctrl-C pauses" },
  back: { short: "u", takes: "", does: "undo the last step or continue; its calls are not made again" },
  print: { short: "p", takes: "EXPRESSION", does: "evaluate at the next or failed node; print@NODE at that one" },
  show: { short: "sh", takes: "NODE", does: "show the node's last input and output" },
  where: { short: "w", takes: "", does: "list the next nodes, and mark those that would make a live call" },
  set: { short: "v", takes: "VARIABLE JSON", does: "set a variable" },
  break: { short: "b", takes: "NODE [if CONDITION]", does: "pause before the node" },
  delete: { short: "d", takes: "NODE|NUMBER|*", does: "delete breakpoints" },
  list: { short: "l", takes: "", does: "list the breakpoints" },
  help: { short: "h", takes: "", does: "show this" },
  quit: { short: "q", takes: "", does: "leave, and stop the run if it has not ended" },
} as const satisfies Record<string, Syntax>;

export type CommandName = keyof typeof COMMANDS;

export const COMMAND_NAMES = Object.keys(COMMANDS) as CommandName[];

export interface DebugCommand {
  name: CommandName;
  /** What follows the `@` of `print@NODE`. */
  place: string | undefined;
  argument: string;
}

export function commandNamed(word: string): CommandName | undefined {
  const typed = word.toLowerCase();
  return COMMAND_NAMES.find((name) => name === typed || COMMANDS[name].short === typed);
}

export function misuse(name: CommandName): StepgraphError {
  return new StepgraphError("BAD_USER_INPUT", `Write it as: ${name} ${COMMANDS[name].takes}`.trimEnd());
}

/** Takes a line apart, whatever is in it. After `@`, an id with a space is in quotes. */
export function splitCommand(line: string): { word: string; place: string | undefined; argument: string } {
  const [, word = "", place, argument = ""] = /^\s*([^\s@]*)(?:@("[^"]*"\S*|\S*))?\s*(.*)$/s.exec(line) ?? [];
  return { word, place: place?.replace(/^"([^"]*)"/, "$1"), argument };
}

export function readCommand(line: string): DebugCommand {
  const { word, place, argument } = splitCommand(line.trim());
  const name = commandNamed(word);
  if (name === undefined) {
    const near = nearestName(word, COMMAND_NAMES);
    const hint = near ? `Did you mean ${quote(near)}?` : 'Type "help" for the list.';
    throw new StepgraphError("BAD_USER_INPUT", `There is no command ${quote(word)}. ${hint}`);
  }
  const { takes } = COMMANDS[name];
  const fits = takes.startsWith("[") || (takes === "") === (argument === "");
  if (!fits || (place !== undefined && name !== "print")) throw misuse(name);
  return { name, place, argument };
}

export function helpLines(): string[] {
  const lines = Object.entries(COMMANDS).map(
    ([name, { short, takes, does }]) => `  ${short.padEnd(3)} ${`${name} ${takes}`.padEnd(26)} ${does}`,
  );
  return [...lines, "An empty line repeats the last step. NODE[4] is a node in round 4 of its loop. Tab completes."];
}
