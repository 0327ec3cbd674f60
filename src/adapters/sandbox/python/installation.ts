import { createRequire } from "node:module";
import { dirname } from "node:path";
import { NodeError } from "../../../errors/node-error.js";

export interface Installation {
  deno: string;
  pyodideFolder: string;
}

/** Finds the optional packages, as seen from the module at `from`. */
export function findPython(from: string | URL = import.meta.url): Installation {
  const require = createRequire(from);
  try {
    const pyodideFolder = dirname(require.resolve("pyodide/package.json"));
    // The package's `bin` is a Node wrapper, whose child would outlive a kill. This gives the program itself.
    const { runInstall } = require("deno/install_api.cjs") as { runInstall(): string };
    return { deno: runInstall(), pyodideFolder };
  } catch (cause) {
    const advice = "Python needs two optional packages: run `npm install pyodide deno`, and restart.";
    const reason = (cause as Error).message.split("\n")[0];
    throw new NodeError("code.unavailable", `${advice} (${reason})`, { cause });
  }
}
