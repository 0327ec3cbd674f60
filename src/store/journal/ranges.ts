/** Whole numbers from the first up to, but without, the second. */
export type Range = [from: number, to: number];

/** The same numbers in as few ranges as can be, in order. */
export function merged(ranges: readonly Range[]): Range[] {
  const result: Range[] = [];
  for (const [from, to] of ranges.toSorted((a, b) => a[0] - b[0])) {
    const last = result.at(-1);
    if (last && from <= last[1]) last[1] = Math.max(last[1], to);
    else result.push([from, to]);
  }
  return result;
}

export function rangesOf(numbers: Iterable<number>): Range[] {
  const ranges: Range[] = [];
  let last: Range | undefined;
  for (const number of new Int32Array(numbers).sort()) {
    if (last && number <= last[1]) {
      last[1] = number + 1;
    } else {
      last = [number, number + 1];
      ranges.push(last);
    }
  }
  return ranges;
}

/** As PostgreSQL reads an `int4multirange`. */
export function toMultirange(ranges: readonly Range[]): string {
  return `{${ranges.map(([from, to]) => `[${from},${to})`).join()}}`;
}
