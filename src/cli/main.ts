#!/usr/bin/env node
import { createRequire } from "node:module";
import { Command, CommanderError, InvalidArgumentError, Option } from "commander";
import { StepgraphError } from "../errors/stepgraph-error.js";
import { ROLES } from "../runtime/work/defaults.js";
import type { ServerFlags } from "./ask-server.js";
import type { DebugFlags } from "./debug-flags.js";
import { EXIT, exitCodeOf } from "./exit-code.js";
import type { FileFlag } from "./input-files.js";
import type { CreateKeyFlags, ListKeysFlags } from "./keys.js";
import type { MoveFlags } from "./move.js";
import type { RunFlags } from "./run-setup.js";
import type { ServeFlags } from "./serve.js";
import { exit, printableLines, printLines, watchOutput } from "./terminal.js";
import type { TestFlags } from "./test.js";
import type { ExportFlags } from "./test-export.js";
import type { ValidateFlags } from "./validate.js";

const { version, description } = createRequire(import.meta.url)("../../package.json") as Record<string, string>;

function parsePort(text: string): number {
  if (/^\d{1,5}$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError("It must be a whole number up to 65535, or 0 for any free port.");
}

function parseHost(text: string): string {
  // Node takes an empty host for every interface.
  if (/^[\w.:%-]+$/.test(text)) return text;
  throw new InvalidArgumentError("It must be an address or a host name alone, such as 127.0.0.1, 0.0.0.0 or ::1.");
}

function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

function collectFile(text: string, earlier: FileFlag[] = []): FileFlag[] {
  const [, name, path] = /^([^=]+)=(.+)$/s.exec(text) ?? [];
  if (name !== undefined && path !== undefined) return [...earlier, { name, path }];
  throw new InvalidArgumentError("Write the input's name and the file's path, as in sheet=orders.xlsx.");
}

const nodesOption = new Option("--nodes <file>", "a module that adds node types; repeatable").argParser(collect);

function askingServer(command: Command): Command {
  return command
    .option("--server <url>", "the server", "http://127.0.0.1:4000")
    .option("--data <folder>", "where the key is read from, without STEPGRAPH_ADMIN_KEY (default: .stepgraph)");
}

// Each command loads its own code, so that `run` and `validate` never pay for GraphQL or the database.
const program = new Command("stepgraph")
  .description(description ?? "")
  .version(version ?? "")
  .exitOverride()
  .configureOutput({ outputError: (text, write) => write(printableLines(text)) });

program
  .command("serve")
  .description("serve the GraphQL API")
  .option("--port <number>", "the port to listen on", parsePort, 4000)
  .option("--host <address>", "the address to listen on", parseHost, "127.0.0.1")
  .option("--data <folder>", "where the embedded database and the keys are kept (default: .stepgraph)")
  .addOption(new Option("--role <role>", "only serve the API, or only run executions").choices(ROLES).default("all"))
  .addOption(nodesOption)
  .option("--load <path>", "a workflow file, or a folder of them, to publish; repeatable", collect)
  .action(async (flags: ServeFlags) => exit(await (await import("./serve.js")).serve(flags)));

const runCommand = program
  .command("run")
  .description("run a workflow file once, and print its output as JSON")
  .argument("<file>", "the workflow")
  .addOption(new Option("--input <json>", "the input").conflicts("inputFile"))
  .option("--input-file <file>", "a file that holds the input, or - for standard input")
  .option("--file <name=path>", "a file for the input of that name; repeatable", collectFile)
  .option("--out <folder>", "where the files in the output are written (default: output)")
  .addOption(nodesOption)
  .option("--data <folder>", "where $secrets are read from, without DATABASE_URL (default: .stepgraph)")
  .action(async (file: string, flags: RunFlags) => exit(await (await import("./run.js")).run(file, flags)));

const debugCommand = program
  .command("debug")
  .description("step through a workflow file in the terminal")
  .argument("<file>", "the workflow")
  .option("--break <node>", 'a node to pause before, as "NODE" or "NODE if CONDITION"; repeatable', collect)
  .option("--pin <node=json>", "an output that stands in for a node; repeatable", collect)
  .option("--entry <node>", "the node to begin at")
  .action(async (file: string, flags: DebugFlags) => exit(await (await import("./debug.js")).debug(file, flags)));
for (const option of runCommand.options) debugCommand.addOption(option);

program
  .command("validate")
  .description("report every problem of workflow files")
  .argument("<files...>", "workflow files, or folders of them")
  .addOption(nodesOption)
  .action(async (files: string[], flags: ValidateFlags) =>
    exit(await (await import("./validate.js")).validate(files, flags)),
  );

askingServer(program.command("export"))
  .description("get an execution from a running server as a recorded test, without secrets")
  .argument("<execution>", "the execution's id")
  .option("--out <file>", "where it is written, best as NAME.recording.json (default: standard output)")
  .action(async (id: string, flags: ExportFlags) =>
    exit(await (await import("./test-export.js")).exportExecution(id, flags)),
  );

program
  .command("test")
  .description("replay recorded tests against the current workflows, offline")
  .argument("<paths...>", "recordings, or folders of them")
  .option("--workflow <path>", "the workflow, or a folder of them (default: the recording's folder, or the one above)")
  .addOption(nodesOption)
  .option("--junit <file>", "where a JUnit XML report is written")
  .action(async (paths: string[], flags: TestFlags) => exit(await (await import("./test.js")).test(paths, flags)));

program
  .command("move")
  .description("copy the embedded database into the empty PostgreSQL database that DATABASE_URL names")
  .option("--data <folder>", "the folder of the embedded database (default: .stepgraph)")
  .action(async (flags: MoveFlags) => exit(await (await import("./move.js")).move(flags)));

const keysCommand = program.command("keys").description("make, list and revoke the API keys of a running server");

askingServer(keysCommand.command("create"))
  .description("make a key, and print its secret")
  .requiredOption("--scopes <list>", "comma-separated, of read, write, execute, answer, debug and admin")
  .option("--tenant <name>", "the tenant that it acts for (default: default)")
  .option("--name <text>", "what it is for")
  .option("--expires <time>", "a date, or a time with its zone, such as 2030-01-31T09:30:00Z")
  .action(async (flags: CreateKeyFlags) => exit(await (await import("./keys.js")).createKey(flags)));

askingServer(keysCommand.command("list"))
  .description("list the keys, newest first")
  .option("--tenant <name>", "only those of this tenant")
  .action(async (flags: ListKeysFlags) => exit(await (await import("./keys.js")).listKeys(flags)));

askingServer(keysCommand.command("revoke"))
  .description("end a key's use, and its open subscriptions")
  .argument("<id>", "the key's id")
  .action(async (id: string, flags: ServerFlags) => exit(await (await import("./keys.js")).revokeKey(id, flags)));

watchOutput();
try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) await exit(error.exitCode === 0 ? EXIT.ok : EXIT.invalid);
  if (!(error instanceof StepgraphError)) throw error;
  printLines(process.stderr, [`error: ${error.message}`]);
  await exit(exitCodeOf(error));
}
