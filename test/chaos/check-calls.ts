import { isDeepStrictEqual } from "node:util";
import type { RunEvent } from "./api.js";
import { nameOf, type StoredRun } from "./check-runs.js";
import { type Fault, TAKEOVER_MS } from "./faults.js";
import type { Findings } from "./findings.js";
import type { Call, Reply } from "./service.js";
import { TIMER_MS } from "./workflows.js";

export interface CallFigures {
  repeated: number;
  /** Calls that were committed as begun before their process was held up, and left it only afterwards. */
  stragglers: number;
  /** For each fault that cost a process its runs: the time until another repeated the first of its calls. */
  takeoversMs: number[];
}

/** A timer only passes its input on. */
const replyIn = ({ nodeId = "", nodeRun }: RunEvent): Reply | undefined =>
  nodeId in TIMER_MS ? undefined : nodeRun?.output?.body;
const isHold = ({ kind }: Fault) => kind === "freeze" || kind === "partition";

function bySite(calls: Call[]): Map<string, Call[]> {
  const sites = new Map<string, Call[]>();
  for (const call of calls) sites.set(call.reply.site, [...(sites.get(call.reply.site) ?? []), call]);
  return sites;
}

/** For each node run, the call whose reply its journal holds. */
function findWinners(stored: StoredRun[], calls: Call[], findings: Findings): Map<string, Call> {
  const winners = new Map<string, Call>();
  for (const { run, events, children } of stored) {
    for (const reply of [events, ...children].flat().map(replyIn)) {
      if (reply === undefined) continue;
      if (winners.has(reply.site) || !isDeepStrictEqual(reply, calls[reply.ticket]?.reply))
        findings.add("one result per node run", `${nameOf(run)} holds a second or unknown ${JSON.stringify(reply)}`);
      else winners.set(reply.site, calls[reply.ticket]);
    }
  }
  return winners;
}

function firstShown(stored: StoredRun[]): Map<string | undefined, number> {
  const sightings = stored.flatMap(({ run }) => run.seen.toReversed());
  return new Map(sightings.map(({ event, at }) => [replyIn(event)?.site, at]));
}

/**
 * No fence can stop a process that is held up between the commit of a call's start and the call. So that process may
 * make that one call as it wakes, if the result has come from another in the meantime.
 */
function isStraggler(call: Call, winner: Call, ofSite: Call[], faults: Fault[]): boolean {
  const isWaking = ({ pid, from, to }: Fault) => pid === call.pid && from < winner.at && call.at < to + TAKEOVER_MS * 2;
  return ofSite.find(({ pid }) => pid === call.pid) === call && faults.filter(isHold).some(isWaking);
}

function measureTakeovers(repeats: Call[][], faults: Fault[]): number[] {
  const pairs = repeats.flatMap((ofSite) => ofSite.slice(1).map((repeat, index) => [ofSite[index], repeat]));
  return faults
    .filter((fault) => isHold(fault) || fault.kind === "kill")
    .map(({ pid, from }) => {
      // Only calls in flight at the fault: an earlier one was cut off by an earlier fault.
      const cutOff = pairs.filter(([first]) => first.pid === pid && Math.abs(first.at - from) < 500);
      const taken = cutOff.filter(([, repeat]) => repeat.pid !== pid && repeat.at > from);
      return Math.min(...taken.map(([, repeat]) => repeat.at - from));
    })
    .filter(Number.isFinite);
}

/** Holds what the service was asked against what the journals hold and what subscribers were shown. */
export function checkCalls(stored: StoredRun[], calls: Call[], faults: Fault[], findings: Findings): CallFigures {
  const winners = findWinners(stored, calls, findings);
  const shownAt = firstShown(stored);
  const readRuns = new Set(stored.map(({ run }) => run.n));
  const sites = bySite(calls.filter(({ reply }) => readRuns.has(Number.parseInt(reply.site, 10))));
  const keys = new Set<string | undefined>([undefined]);
  let stragglers = 0;
  for (const [site, ofSite] of sites) {
    const [{ key }] = ofSite;
    if (keys.has(key) || ofSite.some((call) => call.key !== key))
      findings.add("one idempotency key per node run", `${site} came with ${ofSite.map((call) => call.key)}`);
    keys.add(key);
    const winner = winners.get(site);
    if (!winner) findings.add("one result per node run", `${site} was called, and has no result`);
    for (const call of ofSite) {
      const basis = call.after === null ? undefined : calls[call.after];
      if (basis && winners.get(basis.reply.site) !== basis)
        findings.add(
          "no call builds on an uncommitted result",
          `${site} from pid ${call.pid} used ticket ${call.after}`,
        );
      const lateMs = call.at - (shownAt.get(site) ?? Infinity);
      if (lateMs <= 0) continue;
      if (winner && isStraggler(call, winner, ofSite, faults)) stragglers++;
      else findings.add("no committed node runs again", `${site} from pid ${call.pid}, ${lateMs} ms after its result`);
    }
  }
  const repeats = [...sites.values()].filter((ofSite) => ofSite.length > 1);
  return {
    repeated: repeats.flat().length - repeats.length,
    stragglers,
    takeoversMs: measureTakeovers(repeats, faults),
  };
}
