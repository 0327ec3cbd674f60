import { randomBytes } from "node:crypto";
import { EventEmitter, once } from "node:events";
import type { Sql } from "postgres";
import { StepgraphError } from "../../errors/stepgraph-error.js";
import type { Line } from "../database.js";
import { createClient, describe, explain, isFromPooler } from "./postgres.js";
import { statementsOn } from "./statements.js";

const CHANNEL = "stepgraph";

/** In seconds. A heartbeat that hangs must give way to a new connection before the instance counts as dead. */
const TIMEOUTS = { query_timeout: 3, cancel_timeout: 0.5 };

const ECHO_MS = 10_000;

const NEEDS_DIRECT_URL =
  "Instances listen for each other, which a connection pooler prevents. Set STEPGRAPH_DIRECT_DATABASE_URL to the " +
  "same database without the pooler.";

/** Neither a heartbeat nor a notification need outlive a crash of PostgreSQL, so none waits for the disk. */
const SESSION = { synchronous_commit: "off" };

/** Some poolers take a LISTEN, and then pass nothing on. */
async function checkEcho(client: Sql, place: string): Promise<void> {
  const channel = `${CHANNEL}_${randomBytes(8).toString("hex")}`;
  const heard = new EventEmitter();
  const { unlisten } = await client.listen(channel, () => heard.emit("echo"));
  const echo = once(heard, "echo", { signal: AbortSignal.timeout(ECHO_MS) }).catch(() => {
    throw new StepgraphError("UNAVAILABLE", `Cannot use ${place}: ${NEEDS_DIRECT_URL}`);
  });
  await Promise.all([echo, client.notify(channel, "")]);
  await unlisten();
}

export async function openLine(url: string, { needsQueueSchema }: { needsQueueSchema?: string }): Promise<Line> {
  const client = createClient(url.trim(), { connection: SESSION, max: 1, ...TIMEOUTS });
  const close = (): Promise<void> => client.end({ timeout: 0 });
  const place = describe(client);
  try {
    const [found] = await client<[{ id: string; mayCreate: boolean; hasQueue: boolean }]>`
      select md5(current_database() || (select extract(epoch from min(applied_at)) from stepgraph.migrations)) as id,
        has_database_privilege(current_database(), 'create') as "mayCreate",
        exists (
          select from pg_namespace as schema where nspname = ${needsQueueSchema ?? ""}
            and has_schema_privilege(oid, 'usage')
            and (has_schema_privilege(oid, 'create') or exists (select from pg_class where relnamespace = schema.oid))
        ) as "hasQueue"`;
    if (needsQueueSchema !== undefined && !found.mayCreate && !found.hasQueue) {
      const mend = `Grant the user "${client.options.user}" CREATE on the database, make it the owner of a schema of that name, or set REDIS_URL.`;
      throw new StepgraphError(
        "UNAVAILABLE",
        `Cannot make the queue's schema ${needsQueueSchema} in ${place}. ${mend}`,
      );
    }
    return {
      databaseId: found.id,
      prepare: statementsOn(client, {}, client).prepare,
      async notify(texts): Promise<void> {
        await client`select pg_notify(${CHANNEL}, text) from unnest(string_to_array(${texts.join("\n")}, chr(10))) as text`;
      },
      async listen({ onText, onListening, onLost }): Promise<void> {
        await client.listen(CHANNEL, onText, onListening, onLost);
        await checkEcho(client, place);
      },
      close,
    };
  } catch (error) {
    await close();
    if (error instanceof StepgraphError) throw error;
    const problem = isFromPooler(error) ? NEEDS_DIRECT_URL : explain(error, client);
    throw new StepgraphError("UNAVAILABLE", `Cannot use ${place}: ${problem}`, { cause: error });
  }
}
