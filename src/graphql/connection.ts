import type { ObjectRef } from "@pothos/core";
import { DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE, type Page } from "../runtime/services/page.js";
import { builder, type SchemaTypes } from "./builder.js";

export const pageArgs = builder.args((t) => ({
  first: t.int({ description: `The size of the page: ${DEFAULT_PAGE_SIZE} by default, ${MAX_PAGE_SIZE} at most.` }),
  after: t.string({ description: "A cursor of the same list; the page begins after it." }),
}));

const PageInfoType = builder.objectRef<Page<unknown>>("PageInfo").implement({
  description: "Where a page lies in its list.",
  fields: (t) => ({
    hasNextPage: t.exposeBoolean("hasNextPage", { description: "Whether more items follow." }),
    hasPreviousPage: t.exposeBoolean("hasPreviousPage", { description: "Whether the page began after a cursor." }),
    startCursor: t.string({
      description: "The first item's cursor; null on an empty page.",
      nullable: true,
      resolve: (page) => page.edges[0]?.cursor,
    }),
    endCursor: t.string({
      description: "The last item's cursor, which is `after` for the next page; null on an empty page.",
      nullable: true,
      resolve: (page) => page.edges.at(-1)?.cursor,
    }),
  }),
});

/** A Relay connection. Its edge type is not named `<Item>Edge`, because `WorkflowEdge` is an edge of a graph. */
export function connectionOf<Item>(item: ObjectRef<SchemaTypes, Item>): ObjectRef<SchemaTypes, Page<Item>> {
  // Pothos can't check a resolver against a type parameter.
  const itemType = item as ObjectRef<SchemaTypes, unknown>;
  const edge = builder.objectRef<Page<unknown>["edges"][number]>(`${item.name}ConnectionEdge`).implement({
    description: `One \`${item.name}\` of a page, with its cursor.`,
    fields: (t) => ({
      cursor: t.string({ description: "Pass it as `after` to go on from this item.", resolve: (edge) => edge.cursor }),
      node: t.field({ description: "The item.", type: itemType, resolve: (edge) => edge.node }),
    }),
  });
  return builder.objectRef<Page<Item>>(`${item.name}Connection`).implement({
    description: `A page of a list of \`${item.name}\`.`,
    fields: (t) => ({
      nodes: t.field({
        description: "The items.",
        type: [itemType],
        resolve: (page) => page.edges.map(({ node }) => node),
      }),
      edges: t.field({ description: "The items with their cursors.", type: [edge], resolve: (page) => page.edges }),
      pageInfo: t.field({ description: "How to get the next page.", type: PageInfoType, resolve: (page) => page }),
    }),
  });
}
