// Run by `npm run generate`.

import { writeFileSync } from "node:fs";
import { printedSchema, printedSubgraph } from "../../src/graphql/schema.js";
import { BUILT_IN_NODES } from "../../src/nodes/built-in.js";
import { nodeReference } from "./node-reference.js";

writeFileSync("schema.graphql", printedSchema());
writeFileSync("subgraph.graphql", printedSubgraph());
writeFileSync("docs/nodes.md", nodeReference(BUILT_IN_NODES));
