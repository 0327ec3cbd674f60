import type { Identity } from "./caller.js";

/** Whoever answers a question, or does something that the audit trail lists. */
export type Actor = {
  /** A person's subject, or else a prefix and an id. No caller can choose its own. */
  id: string;
  /** A key's name. Whoever has ADMIN chooses it, so it is only ever shown. */
  keyName?: string;
};

/** The library's host, where it names nobody. */
export const HOST: Actor = { id: "system:library" };

/** `serve --load`. */
export const LOADER: Actor = { id: "system:load" };

const RESERVED = /^(key|system|telegram|user):/;

/** A subject that looks like another kind of actor gets a prefix of its own, so that it can't pass for one. */
export function personWith(subject: string): Actor {
  return { id: RESERVED.test(subject) ? `user:${subject}` : subject };
}

export function telegramUser(id: unknown): Actor {
  return { id: `telegram:${typeof id === "number" ? id : "unknown"}` };
}

export function actorOf(identity: Identity): Actor {
  if (identity.kind === "token") return personWith(identity.subject);
  return identity.kind === "key" ? { id: `key:${identity.id}`, keyName: identity.name } : { id: "key:first" };
}
