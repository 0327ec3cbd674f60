import { EvalFlags, JSException, type JSValueHandle, MAX_STACK_SIZE, QuickJS } from "quickjs-wasi";
import {
  type Failure,
  type Job,
  MAX_PRINT_LENGTH,
  MAX_PRINTS,
  MEMORY_MIB,
  type Outcome,
  type Print,
} from "../protocol.js";
import { Module, readPackaged } from "../webassembly.js";
import { encode, installConsole } from "./guest.js";

const FILE = "main.js";
const USER_FRAME = /main\.js:(\d+)/;
const PENDING = 0;

/**
 * Linking one costs more than the machine itself, so it is done only for code that names what it brings. The one for
 * `URL` is left out: Node 20 can't load it.
 */
const EXTENSIONS = [
  { name: "encoding", globals: /\bText(En|De)coder\b/ },
  { name: "structured-clone", globals: /\bstructuredClone\b/ },
  { name: "crypto", globals: /\bcrypto\b/ },
];

const PRELUDE = `({ installConsole: ${installConsole}, encode: ${encode}, call: async (main, inputs) => main(JSON.parse(inputs)) })`;

interface Machine {
  vm: QuickJS;
  prelude: JSValueHandle;
}

const modules = new Map<string, object>();
let bytecode: Uint8Array | undefined;
let prepared: Promise<Machine> | undefined;

function moduleOf(file: string): object {
  const module = modules.get(file) ?? new Module(readPackaged(`quickjs-wasi/${file}`));
  modules.set(file, module);
  return module;
}

async function createMachine(extensions: { name: string }[]): Promise<Machine> {
  const vm = await QuickJS.create({
    wasm: moduleOf("quickjs.wasm"),
    extensions: extensions.map(({ name }) => ({ name, wasm: moduleOf(`${name}.so`) })),
    memoryLimit: MEMORY_MIB.javascript * 2 ** 20,
    maxStackSize: MAX_STACK_SIZE,
    timezoneOffset: 0,
  });
  bytecode ??= vm.compile(PRELUDE, "sandbox");
  return { vm, prelude: vm.evalBytecode(bytecode) };
}

/** Makes the next call's machine ahead of time. No machine serves twice. */
export function prepareMachine(): Promise<Machine> {
  prepared ??= createMachine([]);
  return prepared;
}

function takeMachine(source: string): Promise<Machine> {
  const extensions = EXTENSIONS.filter(({ globals }) => globals.test(source));
  if (extensions.length > 0) return createMachine(extensions);
  const machine = prepareMachine();
  prepared = undefined;
  return machine;
}

function failureOf({ handle, name, message, stack = "" }: JSException, kind: Failure["kind"]): Failure {
  const frames = stack.split("\n").filter((frame) => USER_FRAME.test(frame));
  const line = Number(USER_FRAME.exec(stack)?.[1]) || undefined;
  if (name === "InternalError" && message === "out of memory") return { kind: "memory", line };
  const thrown = handle.isError ? `${name}: ${message}` : `The code threw ${spell(handle)}`;
  return {
    kind,
    message: thrown.slice(0, MAX_PRINT_LENGTH),
    line,
    stack: frames.join("\n").slice(0, MAX_PRINT_LENGTH),
  };
}

function spell(thrown: JSValueHandle): string {
  try {
    return JSON.stringify(thrown.vm.dump(thrown)) ?? thrown.typeof;
  } catch {
    return `a value of type ${thrown.typeof}`;
  }
}

/** Nothing outside the machine can settle a promise, so one that outlasts the pending jobs never will. */
async function settle(vm: QuickJS, promise: JSValueHandle): Promise<JSValueHandle> {
  vm.executePendingJobs();
  if (promise.promiseState === PENDING) {
    throw new JSException(vm.newError("The code awaits a promise that nothing will settle."));
  }
  const settled = vm.resolvePromise(promise);
  vm.executePendingJobs();
  const result = await settled;
  if ("error" in result) throw new JSException(result.error);
  return result.value;
}

/** The source is a script, unless it only parses as a module: one that exports `main`. */
function compile(vm: QuickJS, source: string): { code: Uint8Array; isModule: boolean } {
  const kinds = /^\s*export\s/m.test(source) ? [EvalFlags.TYPE_GLOBAL, EvalFlags.TYPE_MODULE] : [EvalFlags.TYPE_GLOBAL];
  for (const kind of kinds) {
    try {
      return { code: vm.compile(source, FILE, kind), isModule: kind === EvalFlags.TYPE_MODULE };
    } catch {
      // `compile` keeps only the message. The error below has the line too.
    }
  }
  vm.evalCode(source, FILE, (kinds.at(-1) as number) | EvalFlags.COMPILE_ONLY);
  throw new Error("The source parses, and yet could not be compiled.");
}

async function findMain(vm: QuickJS, code: Uint8Array, isModule: boolean): Promise<JSValueHandle> {
  const result = vm.evalBytecode(code);
  if (!isModule) return vm.evalCode('typeof main === "function" ? main : undefined');
  const exported = await settle(vm, result);
  const main = exported.getProp("main");
  return main.isFunction ? main : exported.getProp("default");
}

export async function runJavaScript({ source, inputs, maxDepth }: Job, print: Print): Promise<Outcome> {
  const { vm, prelude } = await takeMachine(source);
  const call = (name: string, ...values: JSValueHandle[]): JSValueHandle =>
    vm.callFunction(prelude.getProp(name), vm.undefined, ...values);
  let stage: Failure["kind"] = "syntax";
  try {
    const printer = vm.newFunction("print", (text) => {
      print(text.toString().slice(0, MAX_PRINT_LENGTH));
      return vm.undefined;
    });
    call("installConsole", printer, vm.newNumber(MAX_PRINTS), vm.newNumber(MAX_PRINT_LENGTH));
    const { code, isModule } = compile(vm, source);
    stage = "error";
    const main = await findMain(vm, code, isModule);
    if (!main.isFunction) return { failure: { kind: "main" } };
    const result = await settle(vm, call("call", main, vm.newString(inputs)));
    const encoded = call("encode", result, vm.newNumber(maxDepth));
    if (encoded.isString) return { output: encoded.toString() };
    return { failure: { kind: "output", message: encoded.getProp("problem").toString().slice(0, MAX_PRINT_LENGTH) } };
  } catch (error) {
    if (error instanceof JSException) return { failure: failureOf(error, stage) };
    throw error;
  } finally {
    vm.dispose();
  }
}
