import { timingSafeEqual } from "node:crypto";
import { StepgraphError } from "../errors/stepgraph-error.js";
import type { Caller } from "../graphql/context.js";
import { OPERATOR } from "../runtime/access/caller.js";

/** Gives the caller that an `Authorization` value stands for, or throws UNAUTHENTICATED. */
export type Authenticate = (authorization: unknown) => Caller;

const BEARER = /^bearer +(.+)$/i;

/** Every transport learns who calls from this one function. */
export function createAuthenticate(adminKey: string): Authenticate {
  const expected = Buffer.from(adminKey);

  return (authorization) => {
    const key = typeof authorization === "string" ? BEARER.exec(authorization)?.[1] : undefined;
    if (key === undefined) throw new StepgraphError("UNAUTHENTICATED", 'Send the key as "Authorization: Bearer KEY".');
    const given = Buffer.from(key);
    const hasLength = given.length === expected.length;
    // A key of another length still costs one comparison, so the time tells nothing of the real one.
    if (timingSafeEqual(hasLength ? given : expected, expected) && hasLength) return OPERATOR;
    throw new StepgraphError("UNAUTHENTICATED", "The key is not valid on this server.");
  };
}
