import { setFlagsFromString } from "node:v8";

/**
 * From Node 24 on, V8's young generation grows to 128 MB under load, with no gain for a server whose garbage lives
 * for a few milliseconds. This keeps it at the size that loading the code has given it, about 32 MB.
 */
export function holdYoungGeneration(): void {
  if (Number.parseInt(process.versions.node, 10) >= 24) setFlagsFromString("--semi-space-growth-factor=1");
}
