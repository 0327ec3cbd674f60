import { hash } from "node:crypto";
import { isToken, newToken } from "../../store/tokens.js";

/** Lets people and secret scanners tell what the text is. */
const PREFIX = "sgk_";

export function newKeySecret(): string {
  return PREFIX + newToken();
}

/** Anything else is no key, so it needs no look-up. */
export function isKeySecret(text: string): boolean {
  return text.startsWith(PREFIX) && isToken(text.slice(PREFIX.length));
}

export function hashOf(secret: string): string {
  return hash("sha256", secret, "base64url");
}
