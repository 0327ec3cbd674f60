import { StepgraphError } from "../errors/stepgraph-error.js";
import { quote } from "../graph/diagnostic.js";
import { SCOPES, type Scope } from "../runtime/access/caller.js";
import { askServer, type ServerFlags } from "./ask-server.js";
import { EXIT } from "./exit-code.js";
import { printLines } from "./terminal.js";

export interface ListKeysFlags extends ServerFlags {
  tenant?: string;
}

export interface CreateKeyFlags extends ListKeysFlags {
  scopes: string;
  name?: string;
  expires?: string;
}

interface Key {
  id: string;
  tenant: string;
  name: string;
  scopes: Scope[];
  expiresAt: string | null;
  revokedAt: string | null;
}

interface KeyPage {
  nodes: Key[];
  pageInfo: { hasNextPage: boolean; endCursor: string | null };
}

const KEY = "id tenant name scopes expiresAt revokedAt";
const CREATE = `mutation($input: CreateApiKeyInput!) { createApiKey(input: $input) { secret key { ${KEY} } } }`;
const REVOKE = "mutation($id: ID!) { revokeApiKey(id: $id) }";
const LIST = `query($tenant: String, $after: String) {
  apiKeys(tenant: $tenant, after: $after) { nodes { ${KEY} } pageInfo { hasNextPage endCursor } }
}`;

function parseScopes(text: string): Scope[] {
  return (text.match(/[^\s,]+/g) ?? []).map((name) => {
    const scope = SCOPES.find((each) => each === name.toUpperCase());
    if (scope !== undefined) return scope;
    throw new StepgraphError("BAD_USER_INPUT", `There is no scope ${quote(name)}. Choose from ${SCOPES.join(", ")}.`);
  });
}

function stateOf({ expiresAt, revokedAt }: Key): string {
  if (revokedAt !== null) return "revoked";
  if (expiresAt === null) return "active";
  return Date.parse(expiresAt) <= Date.now() ? "expired" : `until ${expiresAt}`;
}

function tableOf(keys: Key[]): string[] {
  const head = ["ID", "TENANT", "SCOPES", "STATE", "NAME"];
  const rows = [head, ...keys.map((key) => [key.id, key.tenant, key.scopes.join(","), stateOf(key), key.name])];
  const widths = head.map((_, column) => rows.reduce((width, row) => Math.max(width, row[column]?.length ?? 0), 0));
  return rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join("  ")
      .trimEnd(),
  );
}

/** Standard output gets the secret alone, for a script to catch. */
export async function createKey(flags: CreateKeyFlags): Promise<number> {
  const input = { tenant: flags.tenant, name: flags.name, scopes: parseScopes(flags.scopes), expiresAt: flags.expires };
  const { secret, key } = await askServer<{ secret: string; key: Key }>(flags, CREATE, { input });
  printLines(process.stderr, [...tableOf([key]), "", "Its secret is shown only this once:"]);
  printLines(process.stdout, [secret]);
  return EXIT.ok;
}

export async function listKeys(flags: ListKeysFlags): Promise<number> {
  const keys: Key[] = [];
  let after: string | null = null;
  do {
    const { nodes, pageInfo }: KeyPage = await askServer(flags, LIST, { tenant: flags.tenant, after });
    keys.push(...nodes);
    after = pageInfo.hasNextPage ? pageInfo.endCursor : null;
  } while (after !== null);
  printLines(process.stdout, tableOf(keys));
  return EXIT.ok;
}

export async function revokeKey(id: string, flags: ServerFlags): Promise<number> {
  const isNews = await askServer<boolean>(flags, REVOKE, { id });
  printLines(process.stdout, [isNews ? `Revoked ${id}.` : `${id} was revoked before.`]);
  return EXIT.ok;
}
