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
let current: { entriesOf: EntriesOf; problem?: string } | undefined;

/** What a filter gives when it fails. The binding can't convert it, and so stops with an error that has the line. */
const UNCONVERTIBLE = Symbol("failed");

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
        return UNCONVERTIBLE;
      }
    });
  }
  return created;
}

function failureOf(error: unknown, problem: string | undefined): Failure {
  // A refused allocation aborts Rust.
  if (error instanceof RuntimeError) return { kind: "memory" };
  const [report = ""] = (error instanceof Error ? error.message : String(error)).split("\n");
  const message = report.replace(PLACE, "").replace("engine ran out of fuel", "The template takes too many steps.");
  const line = Number(PLACE.exec(report)?.[1]) || undefined;
  return { kind: report.startsWith("syntax error") ? "syntax" : "error", message: problem ?? message, line };
}

export function renderJinja({ source, inputs, maxBytes }: Job): Outcome {
  environment ??= createEnvironment();
  const values = JSON.parse(inputs) as Json;
  current = { entriesOf: orderOfKeys(values) };
  try {
    const text = environment.renderStr(translate(source), values);
    if (current.problem !== undefined) return { failure: { kind: "error", message: current.problem } };
    return text.length > maxBytes ? { failure: { kind: "size" } } : { output: JSON.stringify(text) };
  } catch (error) {
    return { failure: failureOf(error, current.problem) };
  } finally {
    current = undefined;
  }
}
