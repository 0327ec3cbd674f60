import { resolve } from "node:path";
import type { Plan } from "../graph/plan.js";
import { keyFile } from "../library/keys.js";
import type { Settings } from "../library/settings.js";
import { VARIABLES } from "./environment.js";

export interface Loaded {
  /** The file's name. */
  name: string;
  workflowId: string;
  plan: Plan;
}

function shellQuote(text: string): string {
  return /^[\w./:-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

/** Whoever pastes the command must get a result, and must not call anyone by it. */
function isSafeToTry({ plan }: Loaded): boolean {
  const needsInput = plan.inputs.some((input) => input.required && input.default === undefined);
  return !needsInput && !plan.nodes.some((node) => node.sideEffects);
}

function commandToTry(endpoint: string, settings: Settings, loaded: Loaded[]): string[] {
  const example = loaded.find(isSafeToTry);
  const query = example
    ? `mutation { startExecution(input: { workflowId: "${example.workflowId}", waitMs: 5000 }) { id status output } }`
    : "{ workflows { nodes { id name } } }";
  const key =
    settings.adminKey === undefined ? `$(cat ${shellQuote(keyFile(settings, "adminKey"))})` : `$${VARIABLES.adminKey}`;
  return [
    example ? `Run ${example.name} from another terminal:` : "List the workflows from another terminal:",
    "",
    `  curl ${shellQuote(endpoint)} -H "Authorization: Bearer ${key}" -H 'Content-Type: application/json' \\`,
    `    -d ${shellQuote(JSON.stringify({ query }))}`,
  ];
}

/** What `serve` prints once it is ready. It says where the key is, never the key; nor the URL, which has a password. */
export function banner(origin: string, settings: Settings, loaded: Loaded[]): string[] {
  const endpoint = `${origin}/graphql`;
  const database =
    "url" in settings.database ? `PostgreSQL, from ${VARIABLES.databaseUrl}` : `embedded, in ${resolve(settings.data)}`;
  return [
    `Stepgraph is ready at ${endpoint}`,
    "",
    `  Key       in ${settings.adminKey === undefined ? keyFile(settings, "adminKey") : VARIABLES.adminKey}`,
    `  Database  ${database}`,
    ...loaded.map(({ name, workflowId }) => `  Loaded    ${workflowId}  ${name}`),
    "",
    ...commandToTry(endpoint, settings, loaded),
    "",
  ];
}
