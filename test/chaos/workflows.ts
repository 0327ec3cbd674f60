import { ask, assign, chain, end, graph, inside, node, wait } from "../support/graph.js";
import { transform } from "./service.js";

export const RUN_LIMIT = 4;

/** By node id. The first is kept in memory, and the second is stored. */
export const TIMER_MS: Record<string, number> = { nap: 40, sleep: 1200 };

const ITEMS = [1, 2, 3];

export const KINDS = ["calls", "loop", "question", "children", "nap", "sleep", "event", "turn", "limited"] as const;
export type Kind = (typeof KINDS)[number];

/** What the client of run `n` gives as an answer, or as an event's payload. */
export const contribution = (n: number) => n + 1000;

/** The output of run `n` when nothing disturbs it. That of a turn holds the turns up to it. */
export function expectedOutput(kind: Kind, n: number, turns: number[]): unknown {
  const first = transform(n);
  switch (kind) {
    case "calls":
      return transform(transform(first));
    case "loop":
      return ITEMS.map((item) => transform(transform(n + item)));
    case "question":
      return [transform(contribution(n)), first];
    case "children":
      return [transform(first), transform(transform(n + 1))];
    case "event":
      return transform(first + contribution(n));
    case "turn":
      return turns;
    default:
      return transform(first);
  }
}

/** The documents, whose nodes call `url`. Each run's input is `{ n }`. */
export function documents(url: string) {
  const call = (site: string, value: string, after = "null", ms = 20) =>
    node("http", {
      url,
      json: { site: `{{ start.n }}/${site}`, value: `{{ ${value} }}`, after: `{{ ${after} }}`, ms },
    });
  const next = (site: string, from: string) => call(site, `${from}.body.value`, `${from}.body.ticket`);
  const a = call("a", "start.n");
  const endWithB = end("{{ b.body.value }}");
  const delayed = (id: string) => chain({ a, [id]: wait(TIMER_MS[id]), b: next("b", "a"), end: endWithB });

  const child = chain({
    a: call("{{ start.name }}.a", "start.value"),
    b: next("{{ start.name }}.b", "a"),
    end: endWithB,
  });
  const parents = (workflowId: string): Record<Kind, object> => {
    const sub = (name: string, value: string) =>
      node("subworkflow", { workflowId, input: { n: "{{ start.n }}", name, value } });
    return {
      calls: chain({ a, b: next("b", "a"), c: next("c", "b"), end: end("{{ c.body.value }}") }),
      loop: graph(
        {
          loop: node("for_each", { items: ITEMS, concurrency: 2, output: "{{ b.body.value }}" }),
          ...inside("loop", { a: call("a{{ $item }}", "start.n + $item"), b: next("b{{ $item }}", "a") }),
          end: end("{{ loop.results }}"),
        },
        "start > loop > end",
        "a > b",
      ),
      // The slow call keeps the run with its owner, so that many answers have to be passed on to it.
      question: graph(
        {
          ask: ask("Which?"),
          slow: call("slow", "start.n", "null", 300),
          b: call("b", "ask.value"),
          end: end(["{{ b.body.value }}", "{{ slow.body.value }}"], { join: "all" }),
        },
        "start > ask > b > end",
        "start > slow > end",
      ),
      children: graph(
        {
          left: sub("left", "{{ start.n }}"),
          right: sub("right", "{{ start.n + 1 }}"),
          end: end(["{{ left }}", "{{ right }}"], { join: "all" }),
        },
        "start > left > end",
        "start > right > end",
      ),
      nap: delayed("nap"),
      sleep: delayed("sleep"),
      event: chain({
        a,
        signal: node("wait_event", { key: "signal:{{ start.n }}" }),
        b: call("b", "a.body.value + signal", "a.body.ticket"),
        end: endWithB,
      }),
      turn: {
        ...chain({
          a,
          note: assign({ name: "turns", operation: "append", value: "{{ start.n }}" }),
          end: end("{{ $vars.turns }}"),
        }),
        variables: { turns: [] },
        conversationVariables: ["turns"],
      },
      limited: { ...chain({ a, b: next("b", "a"), end: endWithB }), settings: { maxConcurrentRuns: RUN_LIMIT } },
    };
  };
  return { child, parents };
}
