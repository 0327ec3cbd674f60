// JSON.parse gives no position for its commonest errors, so a second parser finds the place.

import { printParseErrorCode, visit } from "jsonc-parser";
import { messageOf } from "../errors/stepgraph-error.js";

type FaultName = ReturnType<typeof printParseErrorCode>;

const ADVICE: Partial<Record<FaultName, string>> = {
  InvalidSymbol: 'Keys and texts need straight double quotes ("), and the only bare words are true, false and null.',
  InvalidNumberFormat: "This number is malformed.",
  UnexpectedEndOfNumber: "This number is incomplete.",
  PropertyNameExpected: "A key in double quotes should be here. Is there a comma too many before it?",
  ValueExpected: "A value should be here. Is there a comma too many before it?",
  ColonExpected: "A colon is missing before this.",
  CommaExpected: "A comma is missing before this.",
  CloseBraceExpected: "A closing } is missing.",
  CloseBracketExpected: "A closing ] is missing.",
  EndOfFileExpected: "The JSON has ended before this. Remove the rest, or the bracket that closes too early.",
  InvalidCommentToken: "JSON has no comments. Remove this one.",
  UnexpectedEndOfString: "This text is not closed on its line. Write a line break as \\n.",
  InvalidUnicode: "In this text, \\u needs four hexadecimal digits.",
  InvalidEscapeCharacter: "This text has a lone backslash. Write it as \\\\.",
  InvalidCharacter: "This text has a tab or another control character. Write a tab as \\t.",
};

interface Fault {
  offset: number;
  advice: string;
}

function findFault(text: string): Fault | undefined {
  let fault: Fault | undefined;
  const onError = (code: Parameters<typeof printParseErrorCode>[0], offset: number): never => {
    fault = { offset, advice: ADVICE[printParseErrorCode(code)] ?? "" };
    throw fault;
  };
  try {
    visit(text, { onError }, { disallowComments: true });
  } catch {
    // Either the first fault has ended the walk, or the text nests too deeply for it.
  }
  return fault;
}

function positionOf(text: string, offset: number): string {
  const lines = text.slice(0, offset).split(/\r\n|\r|\n/);
  return `${lines.length}:${(lines.at(-1)?.length ?? 0) + 1}`;
}

/** "flow.json:3:14: Not valid JSON. …". It quotes nothing of the text, which may be private. */
export function describeSyntaxError(text: string, source: string, error: unknown): string {
  if (text.trim() === "") return `${source}: It is empty, where JSON was expected.`;
  const fault = findFault(text);
  if (fault) return `${source}:${positionOf(text, fault.offset)}: Not valid JSON. ${fault.advice}`;
  // The syntax may be right and a number too large. Then the message has the position.
  const [, before, offset, after] = /^(.*) at position (\d+)(.*)$/.exec(messageOf(error)) ?? [];
  if (offset === undefined) return `${source}: Not valid JSON.`;
  return `${source}:${positionOf(text, Number(offset))}: ${before}${after}.`;
}
