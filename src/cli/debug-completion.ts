import { StepgraphError } from "../errors/stepgraph-error.js";
import type { LocalSession } from "../runtime/local/local-session.js";
import type { DebugCommands } from "./debug-commands.js";
import type { Inspector } from "./debug-inspector.js";
import { COMMAND_NAMES, type CommandName, commandNamed, splitCommand } from "./debug-syntax.js";
import type { Completer } from "./line-reader.js";
import { printable } from "./terminal.js";

type Completion = ReturnType<Completer>;

export interface CompletionSources {
  session: LocalSession;
  inspector: Inspector;
  commands: DebugCommands;
}

const PATH_CHARACTER = /[\p{ID_Continue}$.]/u;

function among(words: Iterable<string>, typed: string): Completion {
  // The line editor prints them as they are.
  return [[...new Set(words)].filter((word) => word.startsWith(typed) && word === printable(word)), typed];
}

/** Completes the dotted path at the end of an expression. */
function completeName(inspector: Inspector, expression: string, place: string | undefined): Completion {
  const typed = expression.slice(expression.split("").findLastIndex((each) => !PATH_CHARACTER.test(each)) + 1);
  const path = typed.split(".");
  const prefix = path.pop();
  try {
    const names = inspector.names({ path, prefix, depth: 0 }, place);
    return among(
      names.map(({ expression }) => expression),
      typed,
    );
  } catch (error) {
    if (!(error instanceof StepgraphError)) throw error;
    return [[], typed];
  }
}

function argumentsOf(name: CommandName | undefined, { session, commands }: CompletionSources): Iterable<string> {
  if (name === "step") return session.pause?.nextNodes.map(({ nodeId }) => nodeId) ?? [];
  if (name === "show" || name === "break") return session.state.plan.nodesById.keys();
  if (name === "delete") return [...commands.breakpoints.values()].map(({ nodeId }) => nodeId);
  return name === "set" ? Object.keys(session.state.variables) : [];
}

/** Completes a command, a node's id, or a name in scope. */
export function complete(line: string, sources: CompletionSources): Completion {
  const { word, place, argument } = splitCommand(line);
  const name = commandNamed(word);
  if (!/\S\s/.test(line)) {
    return place === undefined ? among(COMMAND_NAMES, word) : among(sources.session.state.plan.nodesById.keys(), place);
  }
  if (name === "print") return completeName(sources.inspector, argument, place);
  const [, nodeId, condition] = (name === "break" && /^(.*?\S)\s+if\s(.*)$/.exec(argument)) || [];
  if (condition !== undefined) return completeName(sources.inspector, condition, nodeId);
  return among(argumentsOf(name, sources), argument);
}
