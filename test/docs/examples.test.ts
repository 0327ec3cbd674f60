import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { DEFAULT_TENANT } from "../../src/runtime/tenants.js";
import { project } from "../cli/files.js";
import { useApi } from "../support/api-server.js";
import { CLI, Command, PROJECT } from "../support/server-process.js";

const world = useApi();
const read = (page: string) => readFileSync(join(PROJECT, "docs", page), "utf8");

/** The JSON blocks that follow a file's name. */
function filesIn(text: string): Record<string, string> {
  const blocks = [...text.matchAll(/^`(\w+\.json)`:\n\n```json\n(.*?)^```/gms)];
  return Object.fromEntries(blocks.map(([, name, json]) => [name, json]));
}

test.for(["loops.md", "waiting.md"])("the commands in %s print what they show", async (page) => {
  const text = read(page);
  const cwd = await project(filesIn(text));
  const commands = [...text.matchAll(/^```console\n\$ (.*?)\n(.*?)^```/gms)];
  expect(commands.length).toBeGreaterThan(1);
  for (const [, command, shown] of commands) {
    const script = `stepgraph() { "${process.execPath}" "${CLI}" "$@"; }; ${command}`;
    const { stdout, stderr } = await new Command(["-c", script], { cwd }, "sh").exited;
    expect(stdout, stderr).toBe(shown);
  }
});

test("the operations in waiting.md give the answers shown", async () => {
  const text = read("waiting.md");
  for (const [name, json] of Object.entries(filesIn(text))) {
    expect((await world.api.runtime.workflows.load(DEFAULT_TENANT, name, JSON.parse(json))).diagnostics).toEqual([]);
  }
  const operations = [...text.matchAll(/^```graphql\n([^`]*)```\n(?:\n```json\n([^`]*)```)?/gm)];
  expect(operations).toHaveLength(text.split("```graphql").length - 1);
  const variables: Record<string, unknown> = {};
  for (const [, query, shown] of operations) {
    const answer = await world.api.ask(query, variables);
    if (shown)
      expect(answer, query).toEqual(JSON.parse(shown, (_, value) => (value === "…" ? expect.anything() : value)));
    variables.executionId ??= answer.id;
    variables.interactionId ??= answer.nodes?.[0].id;
    variables.workflowId ??= answer.workflow?.id;
  }
});
