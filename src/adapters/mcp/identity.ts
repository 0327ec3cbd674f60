import { createRequire } from "node:module";

const { version } = createRequire(import.meta.url)("../../../package.json") as { version: string };

/** How Stepgraph introduces itself, as a client and as a server. */
export const IDENTITY = { name: "stepgraph", version };
