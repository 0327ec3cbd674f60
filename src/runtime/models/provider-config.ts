import type { Price } from "../../adapters/models/provider.js";
import { StepgraphError } from "../../errors/stepgraph-error.js";
import { quote } from "../../graph/diagnostic.js";

export const DEFAULT_PROVIDER = "default";
export const PROVIDER_NAME = /^[A-Za-z\d][\w.-]{0,99}$/;

/** ENVIRONMENT is the operator's server, under a tenant's prices. */
export const PROVIDER_KINDS = ["OPENAI", "ANTHROPIC", "GOOGLE", "ENVIRONMENT"] as const;
export type ProviderKind = (typeof PROVIDER_KINDS)[number];

export interface ProviderHeader {
  name: string;
  value?: string;
  /** The name of the secret that holds the value. */
  secret?: string;
}

export interface ProviderInput {
  /** Nodes that name no provider use `default`. */
  name: string;
  kind: ProviderKind;
  /** The vendor's own by default. */
  baseUrl?: string;
  /** The name of the secret that holds the key. */
  apiKeySecret?: string;
  headers?: ProviderHeader[];
  prices?: Price[];
  /** The most texts in one request for embeddings. */
  embeddingBatchSize?: number;
}

export type ProviderConfig = ProviderInput & Required<Pick<ProviderInput, "headers" | "prices">>;

const MAX_HEADERS = 20;
const MAX_PRICES = 1000;
const MAX_TEXT_LENGTH = 2000;
const MAX_BATCH_SIZES = { GOOGLE: 100, other: 2048 };
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]{1,100}$/;
const KEY_HEADERS = /authorization|api-?key|cookie|secret|token$/;
const OWN_HEADERS = /^(host|connection|upgrade|expect|keep-alive|transfer-encoding|content-.*)$/;

function refuse(message: string): never {
  throw new StepgraphError("BAD_USER_INPUT", message);
}

export function fitsHeader(value: string): boolean {
  return /^[ -~]+$/.test(value);
}

/** Without a last slash, or the endpoint that people copy with it. `name` begins a refusal, which never shows the URL. */
export function toBaseUrl(given: string, name: string): string {
  const url = given.length > MAX_TEXT_LENGTH ? null : URL.parse(given.trim());
  if (url !== null && /^https?:$/.test(url.protocol) && url.href === url.origin + url.pathname) {
    return url.href.replace(/\/+$/, "").replace(/\/chat\/completions$/, "");
  }
  return refuse(`${name} must be a URL such as http://localhost:11434/v1, without a user, query or fragment.`);
}

function checkHeader({ name: written, value, secret }: ProviderHeader): ProviderHeader {
  const name = written.toLowerCase();
  if (!HEADER_NAME.test(name)) refuse("A header's name has up to 100 letters, digits and hyphens.");
  if (OWN_HEADERS.test(name)) refuse(`The header ${name} can't be set.`);
  if ((value === undefined) === (secret === undefined)) refuse(`The header ${name} needs either a value or a secret.`);
  if (value === undefined) return { name, secret };
  if (KEY_HEADERS.test(name)) refuse(`The header ${name} holds a key, so it must come from a secret.`);
  if (value.length > MAX_TEXT_LENGTH || !fitsHeader(value)) {
    refuse(`The value of the header ${name} must have 1 to ${MAX_TEXT_LENGTH} characters of ASCII, on one line.`);
  }
  return { name, value };
}

function checkPrice(price: Price): Price {
  const { model, ...amounts } = price;
  if (model === "" || model.length > MAX_TEXT_LENGTH) refuse("A price must name its model.");
  for (const [name, amount] of Object.entries<number | undefined>(amounts)) {
    if (amount === undefined || (amount >= 0 && Number.isFinite(amount))) continue;
    refuse(`The ${name} price of ${quote(model)} must be a number from 0 up.`);
  }
  return price;
}

function checkList(names: string[], most: number, what: string): void {
  if (names.length > most) throw new StepgraphError("LIMIT_EXCEEDED", `A provider has at most ${most} ${what}s.`);
  const twice = names.find((name, index) => names.indexOf(name) < index);
  if (twice !== undefined) refuse(`There is more than one ${what} for ${quote(twice)}.`);
}

export function checkProvider(input: ProviderInput): ProviderConfig {
  const { name, kind, baseUrl, apiKeySecret, headers = [], prices = [], embeddingBatchSize: size } = input;
  if (!PROVIDER_NAME.test(name)) {
    refuse("A provider's name has up to 100 letters, digits, dots, hyphens and underscores, and starts with no sign.");
  }
  if (kind === "ENVIRONMENT" && (baseUrl !== undefined || apiKeySecret !== undefined || headers.length > 0)) {
    refuse("A provider of the kind ENVIRONMENT has the server's URL and key, and takes no URL, key or header.");
  }
  const most = MAX_BATCH_SIZES[kind === "GOOGLE" ? kind : "other"];
  if (size !== undefined && !(Number.isInteger(size) && size >= 1 && size <= most)) {
    refuse(`embeddingBatchSize must be a whole number from 1 to ${most}.`);
  }
  checkList(
    headers.map((header) => header.name.toLowerCase()),
    MAX_HEADERS,
    "header",
  );
  checkList(
    prices.map(({ model }) => model),
    MAX_PRICES,
    "price",
  );
  return {
    ...input,
    baseUrl: baseUrl === undefined ? undefined : toBaseUrl(baseUrl, "baseUrl"),
    headers: headers.map(checkHeader),
    prices: prices.map(checkPrice),
  };
}

/** The names of the secrets that it reads. */
export function secretsOf({ apiKeySecret, headers }: ProviderConfig): string[] {
  return [apiKeySecret, ...headers.map(({ secret }) => secret)].filter((name) => name !== undefined);
}
