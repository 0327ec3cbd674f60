import { timingSafeEqual } from "node:crypto";
import { StepgraphError } from "../errors/stepgraph-error.js";
import type { JwtSettings } from "../runtime/access/access-settings.js";
import { type Caller, OPERATOR } from "../runtime/access/caller.js";
import { isKeySecret } from "../runtime/access/key-secret.js";
import type { KnownKeys } from "../runtime/access/known-keys.js";
import type { Log } from "../runtime/log.js";
import type { Tokens } from "./tokens.js";

/** Gives the caller that an `Authorization` value stands for, or throws UNAUTHENTICATED. A key in use needs no promise. */
export type Authenticate = (authorization: unknown) => Caller | Promise<Caller>;

export interface Credentials {
  adminKey: string;
  keys: KnownKeys;
  jwt?: JwtSettings;
  log: Log;
}

const BEARER = /^bearer +(.+)$/i;
const JWT = /^[\w-]+\.[\w-]+\.[\w-]+$/;

export function expired({ identity }: Caller): StepgraphError {
  return new StepgraphError("UNAUTHENTICATED", `The ${identity.kind === "token" ? "token" : "key"} has expired.`);
}

export function hasExpired({ expiresAt }: Caller): boolean {
  return expiresAt !== undefined && expiresAt <= Date.now();
}

function accept(caller: Caller | undefined): Caller {
  if (caller === undefined) throw new StepgraphError("UNAUTHENTICATED", "The key is not valid on this server.");
  if (hasExpired(caller)) throw expired(caller);
  return caller;
}

/** Every transport learns who calls from this one function. */
export function createAuthenticate({ adminKey, keys, jwt, log }: Credentials): Authenticate {
  const expected = Buffer.from(adminKey);
  let tokens: Promise<Tokens> | undefined;

  function find(key: string): Caller | undefined | Promise<Caller | undefined> {
    const given = Buffer.from(key);
    const hasLength = given.length === expected.length;
    // A key of another length still costs one comparison, so the time tells nothing of the real one.
    if (timingSafeEqual(hasLength ? given : expected, expected) && hasLength) return OPERATOR;
    if (isKeySecret(key)) return keys.find(key);
    if (jwt === undefined || !JWT.test(key)) return undefined;
    tokens ??= import("./tokens.js").then(({ Tokens }) => new Tokens(jwt, log));
    return tokens.then((loaded) => loaded.verify(key));
  }

  return (authorization) => {
    const key = typeof authorization === "string" ? BEARER.exec(authorization)?.[1] : undefined;
    if (key === undefined) throw new StepgraphError("UNAUTHENTICATED", 'Send the key as "Authorization: Bearer KEY".');
    const found = find(key);
    return found instanceof Promise ? found.then(accept) : accept(found);
  };
}
