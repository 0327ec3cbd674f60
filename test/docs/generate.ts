// Run by `npm run generate`.

import { writeFileSync } from "node:fs";
import { printedSchema } from "../../src/graphql/schema.js";
import { BUILT_IN_NODES } from "../../src/nodes/built-in.js";
import { nodeReference } from "./node-reference.js";

writeFileSync("schema.graphql", printedSchema());
writeFileSync("docs/nodes.md", nodeReference(BUILT_IN_NODES));
