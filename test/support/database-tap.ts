import { PgDialect } from "drizzle-orm/pg-core";
import type { Database, PreparedStatement } from "../../src/store/database.js";

type Send = () => ReturnType<PreparedStatement>;
type Interceptor = (send: Send) => ReturnType<PreparedStatement>;

/** What the drivers throw when a connection drops. */
export function connectionLost(): Error {
  return Object.assign(new Error("read ECONNRESET"), { code: "ECONNRESET" });
}

/** A real database whose prepared statements a test can count, delay and break. */
export class DatabaseTap {
  readonly database: Database;
  commits = 0;
  /** The characters sent in commits, and those that reads brought back. */
  written = 0;
  read = 0;
  onCommit: Interceptor = (send) => send();
  onRead: Interceptor = (send) => send();

  constructor(real: Database) {
    this.database = {
      ...real,
      prepare: (statement) => {
        const prepared = real.prepare(statement);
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
}

export function gate(): { opened: Promise<void>; open(): void } {
  let open = () => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { opened, open };
}
