import { existsSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { IMPORT_SPY, project } from "../cli/files.js";
import { Command, newHome, PROJECT } from "../support/server-process.js";

const page = readFileSync(join(PROJECT, "docs/library.md"), "utf8");
const blocks = [...page.matchAll(/^```ts\n(.*?)^```/gms)].map(([, code]) => code as string);

test("the examples compile against the package's types, print what they say, and let the process end", async () => {
  // GraphQL must not be loaded before the handler is asked for.
  const mark = 'import { appendFileSync } from "node:fs"; appendFileSync("loaded.txt", "HANDLER\\n");\n';
  const program = blocks.map((code) => (code.includes("stepgraph.handler()") ? mark + code : code)).join("\n");
  const compilerOptions = {
    strict: true,
    target: "ES2023",
    module: "NodeNext",
    skipLibCheck: true,
    types: ["node"],
    typeRoots: [join(PROJECT, "node_modules/@types")],
  };
  const cwd = await project({
    ...IMPORT_SPY,
    "host.mts": program,
    "tsconfig.json": { compilerOptions, files: ["host.mts"] },
  });
  expect(await new Command([], { cwd }, join(PROJECT, "node_modules/.bin/tsc")).exited).toMatchObject({
    stdout: "",
    code: 0,
  });

  const { data, env } = await newHome();
  if (existsSync(data)) renameSync(data, join(cwd, ".stepgraph"));
  const { code, stdout, stderr } = await new Command(["--import", "./spy.mjs", "host.mjs"], { cwd, env }).exited;
  expect(code, stderr).toBe(0);
  expect(stdout).toBe([...program.matchAll(/\/\/ → (.*\n)/g)].map(([, line]) => line).join(""));

  const [before, after] = readFileSync(join(cwd, "loaded.txt"), "utf8").split("HANDLER");
  expect(before).not.toContain("graphql");
  expect(after).toContain("graphql");
});
