import { type DocumentNode, Kind, Lexer, type SelectionSetNode, Source, TokenKind } from "graphql";

// graphql parses, validates and executes by recursion, so depth is checked before each could run out of stack.

const DEPTH_CHANGES: Partial<Record<TokenKind, number>> = {
  [TokenKind.BRACE_L]: 1,
  [TokenKind.BRACKET_L]: 1,
  [TokenKind.BRACE_R]: -1,
  [TokenKind.BRACKET_R]: -1,
};

/** Whether the braces and brackets of an operation's text nest deeper than `limit`. */
export function bracketsExceed(text: string, limit: number): boolean {
  const lexer = new Lexer(new Source(text));
  let depth = 0;
  while (depth <= limit && lexer.advance().kind !== TokenKind.EOF) depth += DEPTH_CHANGES[lexer.token.kind] ?? 0;
  return depth > limit;
}

/** Whether fields and fragments nest deeper than `limit`, once each spread is replaced by its fragment. */
export function selectionsExceed({ definitions }: DocumentNode, limit: number): boolean {
  const fragments = new Map(
    definitions.flatMap((each) => (each.kind === Kind.FRAGMENT_DEFINITION ? [[each.name.value, each] as const] : [])),
  );
  const heights = new Map<SelectionSetNode, number>();

  function heightOf(set: SelectionSetNode | undefined, depth: number): number {
    if (set === undefined) return 0;
    if (depth > limit) return Infinity;
    const known = heights.get(set);
    if (known !== undefined) return known;
    // Ends a cycle of fragments, which validation goes on to name.
    heights.set(set, 0);
    let below = 0;
    for (const selection of set.selections) {
      const inner = selection.kind === Kind.FRAGMENT_SPREAD ? fragments.get(selection.name.value) : selection;
      below = Math.max(below, heightOf(inner?.selectionSet, depth + 1));
    }
    heights.set(set, below + 1);
    return below + 1;
  }

  return definitions.some((each) => "selectionSet" in each && heightOf(each.selectionSet, 1) > limit);
}
