import { isDeepStrictEqual } from "node:util";
import type { Api, RunEvent } from "./api.js";
import { Dice } from "./dice.js";
import type { Findings } from "./findings.js";
import type { Run } from "./traffic.js";
import { expectedOutput, RUN_LIMIT, TIMER_MS } from "./workflows.js";

const READERS = 32;

const EXECUTION = `query($id: ID!) {
  execution(id: $id) { status output lastSeq error { code message } children { nodes { id } } } }`;

/** A run as the database has it afterwards. */
export interface StoredRun {
  run: Run;
  execution: { status: string; output: unknown; lastSeq: number; error: unknown };
  events: RunEvent[];
  /** The events of each child. */
  children: RunEvent[][];
}

export const nameOf = ({ n, kind, id }: Run) => `run ${n} (${kind}, ${id})`;

/** Reads the runs that are over into `stored`. */
export async function readBack(api: Api, runs: Run[], stored: StoredRun[]): Promise<void> {
  const dice = new Dice(0, "read back");
  const eventsOf = async (id: string): Promise<RunEvent[]> => {
    const events: RunEvent[] = [];
    await api.follow(dice, id, (event) => events.push(event));
    return events;
  };
  const unread = runs.filter(({ isOver }) => isOver).values();
  const read = async (): Promise<void> => {
    for (const run of unread) {
      const execution = await api.ask(dice, EXECUTION, { id: run.id });
      const ids: string[] = [run.id, ...execution.children.nodes.map(({ id }: { id: string }) => id)];
      const [events, ...children] = await Promise.all(ids.map(eventsOf));
      stored.push({ run, execution, events, children });
    }
  };
  await Promise.all(Array.from({ length: READERS }, read));
}

export function checkRuns(stored: StoredRun[], findings: Findings): void {
  for (const each of stored) {
    checkResult(each, findings);
    checkSubscriber(each, findings);
    for (const events of [each.events, ...each.children]) checkJournal(each.run, events, findings);
  }
  checkOverlap(stored, findings);
}

function checkResult({ run, execution: { status, output, error }, children }: StoredRun, findings: Findings): void {
  const expected = expectedOutput(run.kind, run.n, run.turns);
  if (status !== "SUCCEEDED" || !isDeepStrictEqual(output, expected)) {
    const detail = `${nameOf(run)} is ${status} with ${JSON.stringify(error ?? output)}, not ${JSON.stringify(expected)}`;
    findings.add(run.kind === "turn" && status === "SUCCEEDED" ? "conversation order" : "undisturbed result", detail);
  }
  if (children.length !== (run.kind === "children" ? 2 : 0))
    findings.add("one execution per start", `${nameOf(run)} has ${children.length} children`);
}

function checkSubscriber({ run, execution, events }: StoredRun, findings: Findings): void {
  const seen = run.seen.map(({ event }) => event);
  const isWhole = seen.length === execution.lastSeq && seen.at(-1)?.type === "ExecutionFinished";
  if (!isWhole || seen.some(({ seq }, index) => seq !== index + 1))
    findings.add(
      "events once and in order",
      `${nameOf(run)} showed ${seen.map(({ seq }) => seq)} of ${execution.lastSeq}`,
    );
  if (isDeepStrictEqual(seen, events)) return;
  const at = [...seen, undefined].findIndex((event, index) => !isDeepStrictEqual(event, events[index]));
  findings.add(
    "events as stored",
    `${nameOf(run)} showed ${JSON.stringify(seen[at])} for ${JSON.stringify(events[at])}`,
  );
}

function checkJournal(run: Run, events: RunEvent[], findings: Findings): void {
  const begunAt = new Map<string, number>();
  const finished = new Set<string>();
  for (const { type, nodeId = "", iteration, at } of events) {
    const nodeRun = `${nodeId}[${iteration}]`;
    if (finished.has(nodeRun))
      findings.add("one result per node run", `${nameOf(run)}: ${type} of the ended ${nodeRun}`);
    if (type === "NodeExecuteBefore" && !begunAt.has(nodeRun)) begunAt.set(nodeRun, Date.parse(at));
    if (type !== "NodeExecuteAfter") continue;
    finished.add(nodeRun);
    // Times are shown in whole milliseconds.
    const tookMs = Date.parse(at) - (begunAt.get(nodeRun) ?? 0) + 1;
    if (tookMs < TIMER_MS[nodeId])
      findings.add("timers keep their time", `${nameOf(run)}: ${nodeRun} took ${tookMs} ms`);
  }
}

/** From its first node to its end. All instances share this machine's clock. */
function spanOf({ events }: StoredRun): [from: number, to: number] {
  return [events.find(({ nodeId }) => nodeId), events.at(-1)].map((event) => Date.parse(event?.at ?? "")) as never;
}

/** The most runs that were going at one moment. */
export function mostAtOnce(stored: StoredRun[]): number {
  const changes = stored.map(spanOf).flatMap(([from, to]) => [
    [from, 1],
    [to, -1],
  ]);
  let [going, most] = [0, 0];
  for (const [, change] of changes.sort((a, b) => a[0] - b[0] || a[1] - b[1])) {
    going += change;
    most = Math.max(most, going);
  }
  return most;
}

function checkOverlap(stored: StoredRun[], findings: Findings): void {
  const most = mostAtOnce(stored.filter(({ run }) => run.kind === "limited"));
  if (most > RUN_LIMIT) findings.add("limit of runs", `${most} went at once under a limit of ${RUN_LIMIT}`);
  const byNumber = new Map(stored.map((each) => [each.run.n, each]));
  for (const turn of stored) {
    const before = byNumber.get(turn.run.turns.at(-2) ?? -1);
    if (before && spanOf(turn)[0] < spanOf(before)[1])
      findings.add("conversation order", `${nameOf(turn.run)} began before ${nameOf(before.run)} had ended`);
  }
}
