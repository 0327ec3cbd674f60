import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project } from "../cli/files.js";
import { KEY, useApi } from "../support/api-server.js";
import { CLI, Command, PROJECT } from "../support/server-process.js";

const world = useApi();
const read = (path: string) => readFileSync(join(PROJECT, path), "utf8");
const page = read("docs/walkthrough.md");

/** Notes every id that an answer gives a variable's name. */
function noteIds(answer: unknown, variables: Record<string, unknown>): void {
  JSON.stringify(answer, (key, value) => {
    if (/^(workflow|failed|session|retry)Id$/.test(key)) variables[key] = value;
    return value;
  });
}

test("the walk-through goes as the manual shows it, and no score is paid for twice", async () => {
  const demo = new Command([join(PROJECT, "examples/demo-api.mjs"), "0"]);
  const [origin] = await demo.prints(/http:\S+(?=\n)/);
  const faulty = read("examples/leads.json").replace("http://127.0.0.1:4010", origin);
  const [, before, after] = /^```diff\n- (.*)\n\+ (.*)\n/m.exec(page) ?? [];
  const mended = faulty.replace(before, () => after);
  await world.api.runtime.workflows.load("default", "leads", JSON.parse(faulty));

  const operations = [...page.matchAll(/^```graphql\n([^`]*)```\n(?:\n```json\n([^`]*)```)?/gm)];
  expect(operations).toHaveLength(page.split("```graphql").length - 1);
  const variables: Record<string, unknown> = { document: JSON.parse(mended) };
  for (const [, query, shown] of operations) {
    const answer = await world.api.ask(query, variables);
    noteIds(answer, variables);
    if (shown)
      expect(answer, query).toEqual(JSON.parse(shown, (_, value) => (value === "…" ? expect.anything() : value)));
  }
  expect(await (await fetch(`${origin}/bill`)).json()).toEqual({ scored: 5000 });
  await demo.kill();

  const cwd = await project({ "examples/leads.json": mended });
  const paste = (command: string) => {
    const server = command.includes(" export ") ? ` --server ${world.api.origin}` : "";
    const script = command.replace("npx stepgraph", `"${process.execPath}" "${CLI}"`) + server;
    const env = { STEPGRAPH_ADMIN_KEY: KEY, retryId: String(variables.retryId) };
    return new Command(["-c", script], { cwd, env }, "sh").exited;
  };
  const commands = [...page.matchAll(/^\$ (.*)\n((?:[^$`].*\n)*)/gm)];
  expect(commands).toHaveLength(2);
  for (const [, command, shown] of commands) expect(await paste(command)).toMatchObject({ code: 0, stdout: shown });

  writeFileSync(join(cwd, "examples/leads.json"), faulty);
  expect(await paste(commands[1][1])).toMatchObject({ code: 1, stdout: expect.stringContaining("round 4211") });
}, 180_000);
