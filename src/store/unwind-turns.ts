/**
 * Takes unused turns off the end of a rate limit's slots, and gives each slot's new time. A turn that another has been
 * set aside behind stays, so nobody's place moves. Slots with equal times are interchangeable.
 */
export function unwindTurns(takenAt: number[], turns: number[], periodMs: number): number[] {
  // Sums of floating-point periods are not exact.
  const keyOf = (time: number): number => Math.round(time * 10);
  const unused = new Map<number, number>();
  for (const turn of turns) unused.set(keyOf(turn), (unused.get(keyOf(turn)) ?? 0) + 1);
  const take = (time: number): boolean => {
    const key = [0, -1, 1].map((off) => keyOf(time) + off).find((near) => unused.get(near));
    if (key !== undefined) unused.set(key, (unused.get(key) as number) - 1);
    return key !== undefined;
  };
  return takenAt.map((last) => {
    let time = last;
    while (take(time)) time -= periodMs;
    return time;
  });
}
