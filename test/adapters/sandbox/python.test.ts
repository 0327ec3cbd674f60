import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, inject, test } from "vitest";
import { runSandboxed } from "../../../src/adapters/sandbox/run-sandboxed.js";
import { DEFAULT_LIMITS } from "../../../src/values/limits.js";
import { chain, node } from "../../support/graph.js";
import { run } from "../../support/run-in-memory.js";

const newFolder = () => mkdtempSync(join(inject("runFolder"), "python-"));

/** Calls for one workflow share an interpreter, which saves a boot for each test. */
function python(source: string, inputs = {}, { tenant = "a", logs = [] as string[] } = {}) {
  const caller = {
    tenant,
    workflowId: "w",
    limits: DEFAULT_LIMITS,
    signal: new AbortController().signal,
    untimed: <Value>(wait: Promise<Value>) => wait,
    log: (line: string) => void logs.push(line),
  };
  return runSandboxed(caller, "python", source, inputs);
}

test("inputs are keyword arguments, and any JSON comes back as it went in", async () => {
  const value = JSON.parse('{"z":"\\u0000\\ud800 二😀","__proto__":[1.5,null,true,1e21],"a":{}}');
  expect(JSON.stringify(await python("def main(b, a): return (a, b)", { a: value, b: 1 }))).toBe(
    JSON.stringify([value, 1]),
  );
});

test.each([
  ["def main(): return [2**53, -(2**64)]", [2 ** 53, "-18446744073709551616"]],
  ["import asyncio\nasync def main():\n  await asyncio.sleep(0.01)\n  return 1", 1],
  ["import asyncio\ndef main(): return asyncio.run(asyncio.sleep(0, 2))", 2],
  ["import asyncio\nasync def main():\n  asyncio.create_task(asyncio.sleep(999))", null],
  ["from dataclasses import *\n@dataclass\nclass A:\n  x: 'int'\ndef main(): return asdict(A(1))", { x: 1 }],
  ["import hashlib\ndef main(): return hashlib.md5(b'').hexdigest()[:4]", "d41d"],
])("%j gives %j", async (source, output) => {
  expect(await python(source)).toEqual(output);
});

test.each([
  ["def main():\n  return {}['x']", "code.error", /^Line 2: KeyError: 'x'\n {2}return {}\['x'\]$/],
  ["async def main():\n  raise SystemExit(3)", "code.error", /^Line 2: SystemExit: 3/],
  ["def main(name): pass", "code.error", /missing 1 required positional argument: 'name'/],
  ["import numpy", "code.error", /^Line 1: .*Only the standard library/],
  ["def main(): return main()", "code.error", /RecursionError/],
  ["\ndef main(:", "code.syntax", /^Line 2: SyntaxError/],
  ["x = 1", "code.no_main", /def main/],
  ["def main(): return {'a': [float('nan')]}", "code.output", /result\['a'\]\[0\] is nan/],
  ["def main(): return {1: 2}", "code.output", /key 1, which is not text/],
  ["def main(): return {1}", "code.output", /of type set/],
])("%j fails with %s", async (source, code, message) => {
  await expect(python(source)).rejects.toMatchObject({ code, message: expect.stringMatching(message) });
});

test("each print is one entry, never split or trimmed, also before a failure", async () => {
  const logs: string[] = [];
  const source = "def main():\n  print('a', 1)\n  print('b\\nc\\n')\n  print('d', end='')\n  1 / 0";
  await expect(python(source, {}, { logs })).rejects.toThrow("ZeroDivisionError");
  expect(logs).toEqual(["a 1", "b\nc\n", "d"]);
});

test("files, the network and the environment are out of reach", async () => {
  const folder = newFolder();
  writeFileSync(join(folder, "note"), "private");
  let connections = 0;
  const server = createServer(() => connections++).listen(0, "127.0.0.1");
  await once(server, "listening");
  const source = `
import os, socket, js, pyodide_js
def main(folder, port):
    def mounted():
        pyodide_js.mountNodeFS("/host", folder)
        return open("/host/note").read()
    def connected():
        link = socket.create_connection(("127.0.0.1", port), 1)
        link.sendall(b"x")
        return link.recv(1)
    def refuses(action):
        try: action()
        except Exception: return True
        return False
    actions = [lambda: open(folder + "/note"), mounted, connected, lambda: js.fetch, lambda: js.Deno]
    return [dict(os.environ), [refuses(action) for action in actions]]`;
  const outcome = await python(source, { folder, port: (server.address() as { port: number }).port });
  server.close();
  expect([outcome, connections]).toEqual([[{}, Array(5).fill(true)], 0]);
});

test("globals last for one call, and modules never pass to another tenant", async () => {
  await python("import math\nmath.left = left = 1\ndef main(): pass");
  const look = "import math\ndef main(): return ['left' in globals(), hasattr(math, 'left')]";
  expect(await python(look)).toEqual([false, true]);
  expect(await python(look, {}, { tenant: "b" })).toEqual([false, false]);
});

test("the boot is outside the timeout, and what was printed before a timeout is kept", async () => {
  const source = "def main():\n  print('began')\n  while True: pass";
  const { error, runs } = await run(chain({ a: node("code", { language: "python", source }, { timeoutMs: 1000 }) }));
  expect([error?.code, runs.a?.logs]).toEqual(["node.timeout", ["began"]]);
});

/** A process that makes one call. It writes its sandbox's id when the code prints, and then the result. */
function host(language: string, source: string) {
  const script = `
    import { subscribe } from "node:diagnostics_channel";
    import { runSandboxed } from "${new URL("../../../dist/adapters/sandbox/run-sandboxed.js", import.meta.url)}";
    let child;
    subscribe("child_process", (message) => { child = message.process; });
    const log = () => console.log(child.pid);
    const caller = { limits: ${JSON.stringify(DEFAULT_LIMITS)}, signal: new AbortController().signal, untimed: (wait) => wait, log };
    console.log(await runSandboxed(caller, "${language}", ${JSON.stringify(source)}, {}));`;
  return spawn(process.execPath, ["--input-type=module", "--eval", script], { stdio: ["ignore", "pipe", "inherit"] });
}

test.each([
  ["python", "def main(): return 'done'"],
  ["javascript", "const main = () => 'done'"],
])("a process waits for its %s call, and not for the idle sandbox", async (language, source) => {
  const child = host(language, source);
  const [[output], [code]] = await Promise.all([once(child.stdout, "data"), once(child, "exit")]);
  expect([String(output), code]).toEqual(["done\n", 0]);
});

test.runIf(process.platform === "linux")("a busy interpreter ends when its parent is killed", async () => {
  const child = host("python", "def main():\n  print('began')\n  while True: pass");
  const pid = Number.parseInt(String(await once(child.stdout, "data")), 10);
  // A process that has ended has no program, whether or not it has been reaped.
  const isRunning = () => existsSync(`/proc/${pid}/exe`);
  expect(isRunning()).toBe(true);
  child.kill("SIGKILL");
  await expect.poll(isRunning, { timeout: 10_000 }).toBe(false);
});
