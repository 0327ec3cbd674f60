import { expect, test } from "vitest";
import { ask, chain, end, node, set } from "../support/graph.js";
import { useRuntimes } from "../support/runtime.js";

const world = useRuntimes();

const SECRET = "sk-live-0123456789";

async function open() {
  const runtime = await world.open();
  await runtime.secrets.set("default", "KEY", SECRET);
  world.mock.on("/echo", ({ headers }) => ({ json: headers.key }));
  return { runtime, call: node("http", { url: world.mock.url("/echo"), headers: { key: "{{ $secrets.KEY }}" } }) };
}

test("a secret that a service echoes reaches no question, child's input or event's key", async () => {
  const { runtime, call } = await open();
  const child = await runtime.publish(chain({}));
  const nodes = {
    call,
    sub: node("subworkflow", { workflowId: child.id, input: "{{ call.body }}" }),
    event: node("wait_event", { key: "key {{ call.body }}" }),
    a: ask("Is it {{ call.body }}?"),
  };
  await runtime.sendEvent("default", "key ***", null);
  const [{ prompt }] = await runtime.asked(await runtime.run(chain(nodes)));
  expect([prompt, await runtime.outputOf((await runtime.executionsOf(child))[0])]).toEqual(["Is it ***?", "***"]);
  expect(await world.dump()).not.toContain(SECRET);
});

test("one that comes back in an event, an answer or a child's output is masked there", async () => {
  const { runtime, call } = await open();
  const child = await runtime.publish(chain({ a: set(SECRET) }));
  const nodes = {
    call,
    sub: node("subworkflow", { workflowId: child.id }),
    event: node("wait_event", { key: "k" }),
    a: ask("?"),
    end: end("{{ [sub, event.token, a.value] }}"),
  };
  await runtime.sendEvent("default", "k", { token: SECRET });
  const waiting = await runtime.run(chain(nodes));
  await runtime.questions.answer(waiting, {
    interactionId: (await runtime.asked(waiting))[0].id,
    answer: { value: SECRET },
  });
  expect(await runtime.outputOf(waiting)).toEqual(["***", "***", "***"]);
});
