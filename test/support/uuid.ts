// Stands for the uuid package in tests. Its ids never go back in time, so after one file has moved the clock on, the
// next file's ids would come from the future. Each file therefore gets a fresh copy of the real `v7`.

import { createRequire } from "node:module";
import { dirname } from "node:path";
import type * as Uuid from "uuid";

export * from "../../node_modules/uuid/dist/esm/index.js";

const require = createRequire(import.meta.url);

export let v7: typeof Uuid.v7;

export function reloadUuid(): void {
  const folder = dirname(require.resolve("uuid"));
  for (const path of Object.keys(require.cache)) if (path.startsWith(folder)) delete require.cache[path];
  ({ v7 } = require("uuid"));
}
