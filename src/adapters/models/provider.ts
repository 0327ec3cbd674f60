import type { Files } from "../../graph/files.js";
import type { HttpClient } from "../../graph/http-client.js";
import type { Limits } from "../../values/limits.js";

export const DEFAULT_BASE_URLS = {
  OPENAI: "https://api.openai.com/v1",
  ANTHROPIC: "https://api.anthropic.com/v1",
  GOOGLE: "https://generativelanguage.googleapis.com/v1beta",
};

export type Protocol = keyof typeof DEFAULT_BASE_URLS;

/** For a million tokens, in any one currency. */
export interface Price {
  model: string;
  input: number;
  output: number;
  /** For input that is read from the provider's cache; as `input` by default. */
  cachedInput?: number;
  /** For input that is written to it; as `input` by default. */
  cacheWrite?: number;
}

/** A server of models, with its secrets read. */
export interface Provider {
  name: string;
  protocol: Protocol;
  /** Without a last slash. */
  baseUrl: string;
  apiKey?: string;
  headers: Record<string, string>;
  prices: Price[];
  embeddingBatchSize?: number;
  /** For this provider alone: it may reach a private host that nothing else may. */
  fetch: typeof globalThis.fetch;
}

export interface Call {
  provider: Provider;
  /** For images. */
  http: HttpClient;
  files: Pick<Files, "read">;
  limits: Limits;
  signal: AbortSignal;
}

/** Whether it is OpenAI's, Anthropic's or Google's own server, and not one that speaks like it. */
export function isVendor({ protocol, baseUrl }: Provider): boolean {
  return baseUrl === DEFAULT_BASE_URLS[protocol];
}
