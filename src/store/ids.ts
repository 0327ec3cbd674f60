import { createHash } from "node:crypto";
import { v7 } from "uuid";

/** Ids are ordered by time, so they index well and serve as cursors. */
export function newId(): string {
  return v7();
}

const ID = /^[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}$/;

/** Anything else names nothing, and would make PostgreSQL refuse the whole statement. */
export function isId(text: string): boolean {
  return ID.test(text);
}

/** Names one row of one tenant. */
export interface Ref {
  tenant: string;
  id: string;
}

/** A caller's key may be any text; its digest fits a column and an index. */
export function digestOf(key: string): string {
  return createHash("sha256").update(key, "utf16le").digest().toString("base64url", 0, 18);
}
