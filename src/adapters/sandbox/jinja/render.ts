import { Environment, initSync } from "minijinja-js/dist/web/minijinja_js.js";
import type { Json } from "../../../values/json.js";
import { type Failure, type Job, MEMORY_MIB, type Outcome } from "../protocol.js";
import { RuntimeError, readPackaged, withMemoryLimit } from "../webassembly.js";
import { pythonFilters } from "./filters.js";
import { orderOfKeys } from "./key-order.js";
import type { EntriesOf, Value } from "./python-text.js";
import { translate } from "./translate.js";

/** In MiniJinja's instructions: several seconds' worth. */
const FUEL = 100_000_000;
const PLACE = / \(in <string>:(\d+)\)/;

let environment: Environment | undefined;
/** The rendering under way. An exception that passed through MiniJinja would corrupt it, so a filter's is kept here. */
let current: { entriesOf: EntriesOf; problem?: string; line?: number } | undefined;

function createEnvironment(): Environment {
  const wasm = readPackaged("minijinja-js/dist/web/minijinja_js_bg.wasm");
  initSync({ module: withMemoryLimit(wasm, MEMORY_MIB.jinja) });
  const created = new Environment();
  created.enablePyCompat();
  created.debug = false;
  created.fuel = FUEL;
  for (const [name, filter] of Object.entries(pythonFilters((dict) => current?.entriesOf(dict) ?? []))) {
    created.addFilter(name, (value: Value, ...rest: Value[]) => {
      try {
        return filter(value, ...rest);
      } catch (error) {
        if (current) current.problem ??= (error as Error).message;
        return null;
      }
    });
  }
  created.addFilter("py_line", (line: number) => {
    if (current && current.problem === undefined) current.line = line;
    return "";
  });
  return created;
}

function failureOf(error: unknown): Failure {
  // A refused allocation aborts Rust.
  if (error instanceof RuntimeError) return { kind: "memory" };
  const [report = ""] = (error instanceof Error ? error.message : String(error)).split("\n");
  const message = report.replace(PLACE, "").replace("engine ran out of fuel", "The template takes too many steps.");
  const line = Number(PLACE.exec(report)?.[1]) || undefined;
  return { kind: report.startsWith("syntax error") ? "syntax" : "error", message, line };
}

function render(source: string, values: Json): { text: string } | { failure: Failure; isFromFilter?: true } {
  environment ??= createEnvironment();
  const rendering: NonNullable<typeof current> = { entriesOf: orderOfKeys(values) };
  current = rendering;
  let result: { text: string } | { failure: Failure };
  try {
    result = { text: environment.renderStr(source, values) };
  } catch (error) {
    result = { failure: failureOf(error) };
  }
  current = undefined;
  const { problem, line } = rendering;
  if (problem === undefined || ("failure" in result && result.failure.kind === "memory")) return result;
  return { failure: { kind: "error", message: problem, line }, isFromFilter: true };
}

export function renderJinja({ source, inputs, maxBytes }: Job): Outcome {
  const values = JSON.parse(inputs) as Json;
  let result = render(translate(source), values);
  // A filter doesn't know where it was called, so a second rendering notes each line as it goes.
  if ("failure" in result && result.isFromFilter) result = render(translate(source, true), values);
  if ("failure" in result) return { failure: result.failure };
  return result.text.length > maxBytes ? { failure: { kind: "size" } } : { output: JSON.stringify(result.text) };
}
