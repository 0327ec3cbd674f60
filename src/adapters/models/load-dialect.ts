import type { Dialect } from "./dialect.js";
import type { Protocol } from "./provider.js";

const LOADERS: Record<Protocol, () => Promise<Dialect>> = {
  OPENAI: async () => (await import("./openai.js")).openai,
  ANTHROPIC: async () => (await import("./anthropic.js")).anthropic,
  GOOGLE: async () => (await import("./google.js")).google,
};

const loaded: Partial<Record<Protocol, Promise<Dialect>>> = {};

/** Each provider's package loads on first use. */
export function loadDialect(protocol: Protocol): Promise<Dialect> {
  loaded[protocol] ??= LOADERS[protocol]();
  return loaded[protocol];
}
