import {
  type DocumentNode,
  type FragmentDefinitionNode,
  Kind,
  Lexer,
  type SelectionSetNode,
  Source,
  TokenKind,
} from "graphql";

// graphql parses, validates and executes by recursion, so depth is checked before each could run out of stack.

const DEPTH_CHANGES: Partial<Record<TokenKind, number>> = {
  [TokenKind.BRACE_L]: 1,
  [TokenKind.BRACKET_L]: 1,
  [TokenKind.BRACE_R]: -1,
  [TokenKind.BRACKET_R]: -1,
};

/** The limit that an operation's text passes first, if any: how deep its braces and brackets nest, or its tokens. */
export function excessOfText(text: string, limits: { depth: number; tokens: number }): "depth" | "tokens" | undefined {
  const lexer = new Lexer(new Source(text));
  let depth = 0;
  for (let tokens = 1; lexer.advance().kind !== TokenKind.EOF; tokens++) {
    depth += DEPTH_CHANGES[lexer.token.kind] ?? 0;
    if (depth > limits.depth) return "depth";
    if (tokens > limits.tokens) return "tokens";
  }
  return undefined;
}

export function fragmentsOf({ definitions }: DocumentNode): Record<string, FragmentDefinitionNode> {
  const fragments: Record<string, FragmentDefinitionNode> = Object.create(null);
  for (const each of definitions) if (each.kind === Kind.FRAGMENT_DEFINITION) fragments[each.name.value] = each;
  return fragments;
}

/** Whether fields and fragments nest deeper than `limit`, once each spread is replaced by its fragment. */
export function selectionsExceed(document: DocumentNode, limit: number): boolean {
  const fragments = fragmentsOf(document);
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
      const inner = selection.kind === Kind.FRAGMENT_SPREAD ? fragments[selection.name.value] : selection;
      below = Math.max(below, heightOf(inner?.selectionSet, depth + 1));
    }
    heights.set(set, below + 1);
    return below + 1;
  }

  return document.definitions.some((each) => "selectionSet" in each && heightOf(each.selectionSet, 1) > limit);
}
