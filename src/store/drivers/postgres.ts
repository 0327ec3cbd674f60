import postgres, { type Options, type Sql } from "postgres";
import { messageOf, StepgraphError } from "../../errors/stepgraph-error.js";
import type { Database, DatabaseOptions } from "../database.js";
import { codeOf, isTransient } from "./errors.js";
import { migrate, readMigrations } from "./migrate.js";
import { PREPARED_SETTINGS, statementsOn } from "./statements.js";

type ClientOptions = Options<Record<string, never>>;
type SessionSettings = Record<string, string>;

/** Times are in seconds. A parameter of the same name in the URL overrides each. */
const POOL_DEFAULTS = {
  max: 10,
  connect_timeout: 5,
  // The client's own pause between attempts grows to 20 s, and queries fail throughout it even if the server is back.
  backoff: 0.2,
  // These two find a server that vanished without closing its connections.
  keep_alive: 10,
  query_timeout: 60,
};

const PREPARED_CONNECTIONS = 4;

/**
 * A pooler may give each statement another session, which knows none that were prepared before. And it may take a
 * session away after the first of two statements that were sent together, so that the second is never answered.
 */
export const THROUGH_POOLER: ClientOptions = { prepare: false, max_pipeline: 1 };

/** Drizzle parses timestamps from their ISO text. A pooler such as PgBouncer accepts little more than this. */
const PLAIN_SESSION: SessionSettings = { DateStyle: "ISO", TimeZone: "UTC" };
/**
 * No commit is acknowledged before it is on disk, whatever the server's default. And an instance that freezes inside a
 * transaction doesn't keep its locks from the others.
 */
const DURABLE_SESSION: SessionSettings = {
  ...PLAIN_SESSION,
  synchronous_commit: "on",
  idle_in_transaction_session_timeout: "10s",
};

const URL_FORM = "postgres://user:password@host:5432/database";
const HOST = String.raw`(?:\[[^\]/?@]+\]|[^\s:,/?@]*)(?::\d{1,5})?`;
// A password with a bare / or ? would be read as a host or a database, and then be shown: no @ may follow the host.
const URL_PATTERN = new RegExp(`^postgres(?:ql)?://(?:[^/?]*@)?${HOST}(?:,${HOST})*(?:[/?][^@]*)?$`, "i");

export async function openPostgres(rawUrl: string, options: DatabaseOptions): Promise<Database> {
  const url = rawUrl.trim();
  const connection = await prepareServer(url, DURABLE_SESSION);
  const client = createClient(url, { connection, ...(connection === PLAIN_SESSION && THROUGH_POOLER) });
  // A pool of their own also keeps commits from waiting behind slow reads and open transactions.
  const preparedClient =
    connection === DURABLE_SESSION
      ? createClient(url, { connection: { ...connection, ...PREPARED_SETTINGS }, max: PREPARED_CONNECTIONS })
      : undefined;
  return {
    kind: "postgres",
    ...statementsOn(client, options, preparedClient),
    close: async () => {
      await Promise.all([client.end({ timeout: 5 }), preparedClient?.end({ timeout: 5 })]);
    },
  };
}

export function isFromPooler(error: unknown): boolean {
  return messageOf(error).includes("unsupported startup parameter");
}

/** Checks and migrates the database. Gives the session settings that the server accepted. */
async function prepareServer(url: string, connection: SessionSettings): Promise<SessionSettings> {
  // A migration, or the wait for another process's, may take longer than any query should.
  const client = createClient(url, { connection, max: 1, query_timeout: 0, ...THROUGH_POOLER });
  const place = describe(client);
  try {
    await checkServer(client, place);
    await migrate(client, await readMigrations(), place);
    // A pooler can also be told to drop the settings without a word.
    const arrived = await client`
      select from pg_settings where name = 'idle_in_transaction_session_timeout' and source = 'client'`;
    return arrived.length > 0 ? connection : PLAIN_SESSION;
  } catch (error) {
    if (error instanceof StepgraphError) throw error;
    if (isFromPooler(error) && connection !== PLAIN_SESSION) return prepareServer(url, PLAIN_SESSION);
    throw new StepgraphError("UNAVAILABLE", `Cannot use ${place}: ${explain(error, client)}`, { cause: error });
  } finally {
    await client.end({ timeout: 0 });
  }
}

export function createClient(url: string, options: ClientOptions): Sql {
  if (!URL_PATTERN.test(url)) {
    throw new StepgraphError(
      "BAD_USER_INPUT",
      `The database URL is malformed. Write it as ${URL_FORM}, with / as %2F, ? as %3F and @ as %40 in the password.`,
    );
  }
  const inUrl = new URLSearchParams(url.split("?")[1]);
  const defaults = Object.fromEntries(Object.entries(POOL_DEFAULTS).filter(([name]) => !inUrl.has(name)));
  const connection = { application_name: inUrl.get("application_name") ?? "stepgraph", ...options.connection };
  try {
    return postgres(url, { ...defaults, ...options, connection, onnotice: false, fetch_types: false });
  } catch (error) {
    throw new StepgraphError("BAD_USER_INPUT", `Mend the database URL's parameters: ${messageOf(error)}.`);
  }
}

export function describe({ options }: Sql): string {
  const address = options.path || options.host.map((host, index) => `${host}:${options.port[index]}`).join(", ");
  return `the database "${options.database}" at ${address}`;
}

async function checkServer(client: Sql, place: string): Promise<void> {
  const [server] = await client<[{ encoding: string; readOnly: string; synchronous: string }]>`
    select current_setting('server_encoding') as encoding,
           current_setting('transaction_read_only') as "readOnly",
           current_setting('synchronous_commit') as synchronous`;
  if (server.encoding !== "UTF8") {
    throw new StepgraphError(
      "BAD_USER_INPUT",
      `Cannot use ${place}: its encoding is ${server.encoding}, which cannot hold every text. ` +
        "Make one with: CREATE DATABASE stepgraph ENCODING 'UTF8' TEMPLATE template0",
    );
  }
  if (server.readOnly === "on") {
    throw new StepgraphError("UNAVAILABLE", `Cannot use ${place}: it is read-only. Point the URL at the primary.`);
  }
  if (server.synchronous === "off") {
    throw new StepgraphError(
      "UNAVAILABLE",
      `Cannot use ${place}: synchronous_commit is off and a pooler keeps it so, which loses commits in a crash. ` +
        "Connect directly, or run: ALTER ROLE CURRENT_USER SET synchronous_commit = on",
    );
  }
}

export function explain(error: unknown, { options }: Sql): string {
  const code = codeOf(error);
  switch (code) {
    case "28P01":
      return `the password of the user "${options.user}" was refused. Check both in the database URL.`;
    case "28000":
      return `${messageOf(error)}. Check the user and sslmode in the database URL, and the server's pg_hba.conf.`;
    case "3D000":
      return `it does not exist. Correct the database URL, or run: CREATE DATABASE "${options.database}"`;
    case "42501":
      return (
        `${messageOf(error)}. Grant the user "${options.user}" CONNECT and CREATE on the database, ` +
        'or make it the owner of a schema named "stepgraph".'
      );
    case "53300":
      return "the server has no connection to spare. Close some, or raise its max_connections.";
    default:
      return isTransient(error)
        ? `it is unreachable (${code}). Check that PostgreSQL is running, and the host and port in the database URL.`
        : `${messageOf(error)}. Check the database URL, which has the form ${URL_FORM}.`;
  }
}
