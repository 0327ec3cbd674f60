import { given } from "./batching.js";
import type { Line, PreparedStatement } from "./database.js";
import { sql } from "./drizzle.js";
import { instances } from "./tables/cluster.js";

export interface Peer {
  id: string;
  isWorker: boolean;
  keyCheck: string;
  hasExpired: boolean;
}

export interface Heartbeat extends Pick<Peer, "isWorker" | "keyCheck"> {
  /** How long it counts as alive from now. */
  lastsMs: number;
}

const ME = given("id", "uuid");

const BEAT = sql`
  with beat as (
    insert into ${instances} (id, expires_at, is_worker, key_check)
    values (${ME}, now() + ${given("lastsMs", "int")} * interval '1 millisecond', ${given("isWorker", "boolean")},
      ${given("keyCheck", "text")})
    on conflict (id) do update set expires_at = excluded.expires_at, is_worker = excluded.is_worker
  )
  select id::text, is_worker::text, key_check, (expires_at < now())::text from ${instances} where id <> ${ME} order by id`;

/** Its statements have a connection of their own, so that no slow query makes an instance look dead. */
export class InstanceStore {
  private readonly beating: PreparedStatement;
  private readonly deletingExpired: PreparedStatement;
  private readonly deletingOwn: PreparedStatement;

  constructor(
    line: Line,
    private readonly id: string,
  ) {
    this.beating = line.prepare(BEAT);
    this.deletingExpired = line.prepare(sql`delete from ${instances} where expires_at < now() returning id::text`);
    this.deletingOwn = line.prepare(sql`delete from ${instances} where id = ${ME}`);
  }

  /** Notes that this instance is alive, and gives the others, oldest first. */
  async beat({ isWorker, keyCheck, lastsMs }: Heartbeat): Promise<Peer[]> {
    const rows = await this.beating({ id: this.id, isWorker: String(isWorker), keyCheck, lastsMs: String(lastsMs) });
    return rows.map(([id, works, check, hasExpired]) => ({
      id: id as string,
      isWorker: works === "true",
      keyCheck: check as string,
      hasExpired: hasExpired === "true",
    }));
  }

  /** Gives their ids. */
  async deleteExpired(): Promise<string[]> {
    return (await this.deletingExpired({})).map(([id]) => id as string);
  }

  async deleteOwn(): Promise<void> {
    await this.deletingOwn({ id: this.id });
  }
}
