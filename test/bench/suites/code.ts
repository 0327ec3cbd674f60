import { setTimeout as sleep } from "node:timers/promises";
import { type Bench, START } from "../bench.js";
import { chain, documentOf, wires } from "../documents.js";
import { adder } from "./running.js";

const SOURCES = { javascript: "const main = ({ n }) => n + 1", python: "def main(n):\n    return n + 1" };

function coding(language: string, source: string) {
  const node = { id: "code", type: "code", config: { language, source, inputs: { n: "{{ start.n }}" } } };
  return documentOf([node], wires("start", "code", "end"), "{{ code }}");
}

/** What a warm call of code adds to a run, and whether a busy sandbox holds other runs up. */
export async function code(bench: Bench) {
  const plain = await adder(bench, chain(1), 1);
  await bench.latency("a run of one set node", plain);
  for (const [language, source] of Object.entries(SOURCES)) {
    const run = await adder(bench, coding(language, source), 1);
    await run(0);
    await bench.latency(`a run of one warm ${language} node`, run);
  }

  const workflowId = await bench.publish(coding("javascript", "function main() { for (;;); }"));
  const { id } = await bench.ask(START, { input: { workflowId, input: { n: 0 } } });
  await sleep(200);
  await bench.latency("a run of one set node beside an endless sandbox", plain);
  await bench.ask("mutation($id: ID!) { stopExecution(id: $id) { id } }", { id });
}
