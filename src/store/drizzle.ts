// Take Drizzle's values from here, and only its types from the package.
// Node 24's ESM loader parses the package's 180 kB package.json anew for each of its modules, which costs a start
// 0.4 s and 130 MB. The CommonJS build loads without that.
import { createRequire } from "node:module";
import type * as Orm from "drizzle-orm";
import type * as PgCore from "drizzle-orm/pg-core";
import type * as PostgresJs from "drizzle-orm/postgres-js";

const require = createRequire(import.meta.url);

export const {
  and,
  desc,
  eq,
  getTableColumns,
  inArray,
  is,
  isNotNull,
  isNull,
  lt,
  lte,
  min,
  ne,
  not,
  notInArray,
  or,
  Placeholder,
  sql,
} = require("drizzle-orm") as typeof Orm;

export const {
  bigint,
  boolean,
  customType,
  doublePrecision,
  foreignKey,
  index,
  integer,
  PgDialect,
  pgSchema,
  primaryKey,
  text,
  timestamp,
  uniqueIndex,
  uuid,
} = require("drizzle-orm/pg-core") as typeof PgCore;

export const { drizzle } = require("drizzle-orm/postgres-js") as typeof PostgresJs;
