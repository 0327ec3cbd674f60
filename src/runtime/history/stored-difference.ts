import { inline, type Packed } from "../../store/journal/packed.js";
import { type Difference, firstDifference } from "../../values/difference.js";
import type { Json } from "../../values/json.js";
import type { Unpack } from "./node-run.js";

/** A large value is stored as its digest, so this loads nothing. */
function isStoredAlike(left: Packed, right: Packed): boolean {
  return firstDifference(left as Json, right as Json) === undefined;
}

/** Leaves null on both sides in the place of each large part that they share, at any depth. */
function withoutSharedParts(left: Packed, right: Packed): [Packed, Packed] {
  if (!("shell" in left && "shell" in right) || Array.isArray(left.shell) !== Array.isArray(right.shell)) {
    return [left, right];
  }
  const [leftParts, rightParts] = [new Map(left.parts), new Map(right.parts)];
  for (const [key, part] of left.parts) {
    const other = rightParts.get(key);
    if (other === undefined) continue;
    const [a, b] = isStoredAlike(part, other) ? [inline(null), inline(null)] : withoutSharedParts(part, other);
    leftParts.set(key, a);
    rightParts.set(key, b);
  }
  return [
    { shell: left.shell, parts: [...leftParts] },
    { shell: right.shell, parts: [...rightParts] },
  ];
}

/** Compares the stored values of two executions, loading only what their digests leave open. */
export class StoredValues {
  /** Pairs of digests whose values are equal all the same, as with keys in another order. */
  private readonly equal = new Set<string>();

  constructor(
    private readonly unpackLeft: Unpack,
    private readonly unpackRight: Unpack,
  ) {}

  /** Values that are in place, or stored alike, cost no promise. */
  difference(left: Packed, right: Packed): Difference | undefined | Promise<Difference | undefined> {
    if (Array.isArray(left) && Array.isArray(right)) return firstDifference(left[0], right[0]);
    return isStoredAlike(left, right) ? undefined : this.load(left, right);
  }

  private async load(left: Packed, right: Packed): Promise<Difference | undefined> {
    const digests = "digest" in left && "digest" in right ? left.digest + right.digest : undefined;
    if (digests && this.equal.has(digests)) return undefined;
    const [a, b] = withoutSharedParts(left, right);
    const difference = firstDifference(...(await Promise.all([this.unpackLeft(a), this.unpackRight(b)])));
    if (digests && !difference) this.equal.add(digests);
    return difference;
  }
}
