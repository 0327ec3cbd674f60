import { PerformanceObserver } from "node:perf_hooks";
import { getHeapSpaceStatistics, setFlagsFromString } from "node:v8";

/** Both halves of the young generation. It is what Node 20 allows. */
const YOUNG_BYTES = 32 * 1024 * 1024;

/**
 * Its greatest size can't be set once V8 runs, so its growth is switched off instead. That can't be for good: V8 shrinks
 * it to a megabyte in an idle moment, and a server under load would then spend a quarter of its time collecting.
 */
function boundYoungGeneration(): void {
  let mayGrow = true;
  const adjust = (): void => {
    const young = getHeapSpaceStatistics().find(({ space_name }) => space_name === "new_space");
    const isSmall = (young?.space_size ?? 0) < YOUNG_BYTES;
    if (isSmall !== mayGrow) setFlagsFromString(`--semi-space-growth-factor=${isSmall ? 2 : 1}`);
    mayGrow = isSmall;
  };
  adjust();
  new PerformanceObserver(adjust).observe({ entryTypes: ["gc"] });
}

/** With plenty of memory at hand, V8 keeps far more garbage than a server gains from. */
export function boundHeap(): void {
  // By default the old generation may grow to four times what is alive before it is collected.
  setFlagsFromString("--heap-growing-percent=50");
  // From Node 24 on the young one grows to 128 MB.
  if (Number.parseInt(process.versions.node, 10) >= 24) boundYoungGeneration();
}
