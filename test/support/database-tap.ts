import { PgDialect } from "drizzle-orm/pg-core";
import type { Database, PreparedStatement } from "../../src/store/database.js";

type Send = () => ReturnType<PreparedStatement>;
type Interceptor = (send: Send) => ReturnType<PreparedStatement>;

/** What the drivers throw when a connection drops. */
export function connectionLost(): Error {
  return Object.assign(new Error("read ECONNRESET"), { code: "ECONNRESET" });
}

/** A real database whose statements a test can count, delay and break. */
export class DatabaseTap {
  readonly database: Database;
  commits = 0;
  /** The characters sent in commits, and those that reads brought back. */
  written = 0;
  read = 0;
  onCommit: Interceptor = (send) => send();
  onRead: Interceptor = (send) => send();
  /** Sees every statement outside a transaction, the prepared ones among them. */
  onStatement: <Rows>(send: () => Promise<Rows>) => Promise<Rows> = (send) => send();

  constructor(real: Database) {
    this.database = {
      ...real,
      orm: this.tapped(real.orm),
      prepare: (statement) => {
        const untapped = real.prepare(statement);
        const prepared: PreparedStatement = (values) => this.onStatement(() => untapped(values));
        const isCommit = /insert into/i.test(new PgDialect().sqlToQuery(statement).sql);
        return async (values) => {
          if (isCommit) {
            this.commits++;
            this.written += Object.values(values).join("").length;
            return this.onCommit(() => prepared(values));
          }
          const rows = await this.onRead(() => prepared(values));
          this.read += rows.flat().join("").length;
          return rows;
        };
      },
    };
  }

  /**
   * Breaks the statement of that number, counting from 1 and from now, and with `forGood` all after it. It reaches the
   * database only if `isApplied`. `isBroken` tells whether it came to that.
   */
  breakStatement(number: number, { isApplied = false, forGood = false } = {}): { isBroken: boolean } {
    const fault = { isBroken: false };
    let count = 0;
    this.onStatement = async (send) => {
      const own = ++count;
      if (own < number || (own > number && !forGood)) return send();
      if (own === number && isApplied) await send();
      fault.isBroken = true;
      throw connectionLost();
    };
    return fault;
  }

  /** Applies to the next commit alone. */
  onNextCommit(interceptor: Interceptor): void {
    this.onCommit = (send) => {
      this.onCommit = (next) => next();
      return interceptor(send);
    };
  }

  /** Keeps the next commit from the database until `release`. `reached` resolves once it is being held. */
  holdNextCommit(): { reached: Promise<void>; release(): void } {
    const [reached, released] = [gate(), gate()];
    this.onNextCommit((send) => {
      reached.open();
      return released.opened.then(send);
    });
    return { reached: reached.opened, release: released.open };
  }

  /** Every query that Drizzle builds goes through its session's `prepareQuery`. */
  private tapped(orm: Database["orm"]): Database["orm"] {
    const { session } = orm._;
    const prepareQuery = (...details: Parameters<typeof session.prepareQuery>) => {
      const query = session.prepareQuery(...details);
      const execute = query.execute.bind(query);
      query.execute = (values) => this.onStatement(() => execute(values));
      return query;
    };
    return Object.assign(Object.create(orm), { session: Object.assign(Object.create(session), { prepareQuery }) });
  }
}

export function gate(): { opened: Promise<void>; open(): void } {
  let open = () => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { opened, open };
}
