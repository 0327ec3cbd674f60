import { setFlagsFromString } from "node:v8";

/** With plenty of memory at hand, V8 keeps far more garbage than a server gains from. */
export function boundHeap(): void {
  // By default the old generation may grow to four times what is alive before it is collected.
  setFlagsFromString("--heap-growing-percent=50");
  // From Node 24 on the young one grows to 128 MB. This keeps the size that loading the code has given it, about 32 MB.
  if (Number.parseInt(process.versions.node, 10) >= 24) setFlagsFromString("--semi-space-growth-factor=1");
}
