import { StepgraphError } from "../../errors/stepgraph-error.js";

export const DEFAULT_PAGE_SIZE = 100;
export const MAX_PAGE_SIZE = 1000;

export interface PageRequest {
  first?: number | null;
  /** A cursor from the page before. */
  after?: string | null;
}

export interface Page<Item> {
  edges: { cursor: string; node: Item }[];
  hasNextPage: boolean;
  hasPreviousPage: boolean;
}

export interface Listing<Item> {
  /** Keeps a cursor from being used on another kind of list. */
  kind: string;
  keyOf(item: Item): string;
  isKey(text: string): boolean;
  /** Up to `limit` items, following the one with that key. */
  read(limit: number, key: string | undefined): Promise<Item[]>;
}

export async function readPage<Item>({ first, after }: PageRequest, listing: Listing<Item>): Promise<Page<Item>> {
  const size = first ?? DEFAULT_PAGE_SIZE;
  if (!Number.isInteger(size) || size < 0) throw new StepgraphError("BAD_USER_INPUT", "`first` must be 0 or more.");
  if (size > MAX_PAGE_SIZE) {
    throw new StepgraphError("LIMIT_EXCEEDED", `A page holds at most ${MAX_PAGE_SIZE} items. Go on with \`after\`.`);
  }

  const prefix = `${listing.kind}:`;
  const decoded = typeof after === "string" ? Buffer.from(after, "base64url").toString() : undefined;
  const key = decoded?.slice(prefix.length);
  if (decoded !== undefined && !(decoded.startsWith(prefix) && listing.isKey(key ?? ""))) {
    throw new StepgraphError("BAD_USER_INPUT", "`after` is not a cursor of this list. Pass its `pageInfo.endCursor`.");
  }

  const items = await listing.read(size + 1, key);
  const cursorOf = (item: Item): string => Buffer.from(prefix + listing.keyOf(item)).toString("base64url");
  return {
    edges: items.slice(0, size).map((node) => ({ cursor: cursorOf(node), node })),
    hasNextPage: items.length > size,
    hasPreviousPage: key !== undefined,
  };
}
