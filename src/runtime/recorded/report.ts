import { quote } from "../../graph/diagnostic.js";
import type { Json } from "../../values/json.js";
import { formatPath } from "../../values/path.js";
import type { TestDifference, Verdict } from "./judge.js";

const MAX_VALUE_LENGTH = 300;
/** How much of two long texts is shown before the place at which they part. */
const LEAD_IN = 40;

const HEADLINES: Record<TestDifference["kind"], string> = {
  CHANGED_REQUEST: "A request has changed",
  EXTRA_CALL: "A call is made that the recording doesn't have",
  MISSING_CALL: "A recorded call is no longer made",
  UNANSWERED: "A node waits for an answer that the recording doesn't have",
  OUTCOME: "The outcome has changed",
  NODE_RESULT: "The run first left the recording",
};

function show(value: Json | undefined, from: number): string {
  if (value === undefined) return "(nothing)";
  const text = JSON.stringify(value);
  const end = from + MAX_VALUE_LENGTH;
  return `${from > 0 ? "…" : ""}${text.slice(from, end).toWellFormed()}${text.length > end ? "…" : ""}`;
}

function startOfExcerpt({ expected = null, actual = null }: TestDifference): number {
  const [left, right] = [JSON.stringify(expected), JSON.stringify(actual)];
  let same = 0;
  while (same < left.length && left[same] === right[same]) same++;
  return same < MAX_VALUE_LENGTH - LEAD_IN ? 0 : same - LEAD_IN;
}

function describe(difference: TestDifference): string[] {
  const { kind, nodeId, iteration, path, expected, actual } = difference;
  const place = [nodeId !== null && `node ${quote(nodeId)}`, iteration.length > 0 && `round ${iteration.join(".")}`];
  const from = startOfExcerpt(difference);
  const looksAlike =
    typeof expected === "string" && typeof actual === "string" && expected.normalize() === actual.normalize();
  return [
    `${HEADLINES[kind]}: ${[...place, `at ${formatPath(path)}`].filter(Boolean).join(", ")}`,
    `  expected: ${show(expected, from)}`,
    `  actual:   ${show(actual, from)}`,
    ...(looksAlike ? ["  They differ only in how Unicode composes their letters."] : []),
  ];
}

/** Why the test fails, and then where that began. No lines for a test that passes. */
export function describeVerdict({ difference, departure }: Verdict): string[] {
  return [difference, departure].flatMap((each) => (each ? describe(each) : []));
}
