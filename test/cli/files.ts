import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "vitest";
import type { WorkflowDocument, WorkflowNode } from "../../src/index.js";
import { newFolder } from "../support/database.js";
import { type Exit, PROJECT } from "../support/server-process.js";

/** start > each of the nodes in turn > end. */
export function chain(...middle: WorkflowNode[]): WorkflowDocument {
  const nodes = [{ id: "start", type: "start" }, ...middle, { id: "end", type: "end" }];
  const edges = nodes.slice(1).map(({ id }, index) => ({ source: nodes[index]?.id as string, target: id }));
  return { name: "Chain", nodes, edges };
}

export function post(id: string, url: string): WorkflowNode {
  return { id, type: "http", config: { url, json: {} } };
}

/** A user's project that has Stepgraph installed, with these files in it. Objects are written as JSON. */
export async function project(files: Record<string, string | Uint8Array | object> = {}): Promise<string> {
  const folder = await newFolder();
  mkdirSync(join(folder, "node_modules"));
  symlinkSync(PROJECT, join(folder, "node_modules/stepgraph"));
  for (const [name, content] of Object.entries(files)) {
    const isRaw = typeof content === "string" || content instanceof Uint8Array;
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), isRaw ? content : JSON.stringify(content));
  }
  return folder;
}

export const SHOUT_MODULE = `
  import { defineNode, z } from "stepgraph";
  setInterval(() => {}, 1000);
  export default defineNode({
    name: "shout",
    description: "Gives its text in capitals.",
    config: z.strictObject({ text: z.string() }),
    run({ config, log }) {
      console.log("printed by the node");
      log("logged by the node");
      return config.text.toUpperCase();
    },
  });`;

export const SHOUT_WORKFLOW = chain({ id: "loud", type: "shout", config: { text: "{{ start }}" } });

/** Makes `node --import ./spy.mjs` write each module that it loads to loaded.txt. */
export const IMPORT_SPY = {
  "spy.mjs": 'import { register } from "node:module"; register("./hooks.mjs", import.meta.url);',
  "hooks.mjs": `
    import { appendFileSync } from "node:fs";
    export function load(url, context, next) {
      appendFileSync("loaded.txt", url + "\\n");
      return next(url, context);
    }`,
};

/** One message on standard error, beside any log lines; so no stack trace. */
export function expectRefusal({ code, stdout, stderr }: Exit, exitCode: number, message: RegExp): void {
  const lines = stderr.split("\n").filter((line) => line !== "" && !line.startsWith('{"level":30'));
  expect({ code, stdout, lines }).toEqual({ code: exitCode, stdout: "", lines: [expect.stringMatching(message)] });
}
