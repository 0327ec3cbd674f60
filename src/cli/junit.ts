import { printable } from "./terminal.js";

export interface TestCase {
  /** The recording's path. */
  name: string;
  /** The workflow's name, where the recording could be read. */
  workflow: string | undefined;
  seconds: number;
  /** A `failure` is a difference, and an `error` a test that could not run. */
  result: "passed" | "failure" | "error";
  lines: string[];
}

/** XML has no way to write control characters, lone surrogates, U+FFFE or U+FFFF, not even as references. */
function xml(text: string): string {
  return printable(text.toWellFormed())
    .replace(/[\ufffe\uffff]/g, "\ufffd")
    .replace(/[&<>"]/g, (sign) => `&#${sign.charCodeAt(0)};`);
}

function caseOf({ name, workflow = "stepgraph", seconds, result, lines }: TestCase): string {
  const opening = `    <testcase name="${xml(name)}" classname="${xml(workflow)}" time="${seconds.toFixed(3)}"`;
  if (result === "passed") return `${opening}/>`;
  const problem = `<${result} message="${xml(lines[0] ?? "")}">${lines.map(xml).join("\n")}</${result}>`;
  return `${opening}>\n      ${problem}\n    </testcase>`;
}

export function junitReport(cases: TestCase[]): string {
  const count = (wanted: TestCase["result"]): number => cases.filter(({ result }) => result === wanted).length;
  const time = cases.reduce((sum, { seconds }) => sum + seconds, 0).toFixed(3);
  const totals = `tests="${cases.length}" failures="${count("failure")}" errors="${count("error")}" time="${time}"`;
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites ${totals}>`,
    `  <testsuite name="stepgraph" ${totals}>`,
    ...cases.map(caseOf),
    "  </testsuite>",
    "</testsuites>\n",
  ].join("\n");
}
