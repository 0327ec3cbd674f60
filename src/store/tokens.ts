import { randomBytes } from "node:crypto";

/** The part of a URL that can't be guessed: 192 random bits. */
export function newToken(): string {
  return randomBytes(24).toString("base64url");
}

/** Anything else names nothing, so it needs no look-up. */
export function isToken(text: string): boolean {
  return /^[\w-]{32}$/.test(text);
}
