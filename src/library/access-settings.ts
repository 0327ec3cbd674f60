import { StepgraphError } from "../errors/stepgraph-error.js";
import type { AccessSettingName, AccessSettings, JwtSettings, KeyLimits } from "../runtime/access/access-settings.js";

type NameOf = (name: AccessSettingName) => string;

const HIGHEST_KEY_LIMIT = 1_000_000_000;
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

function refuse(message: string): never {
  throw new StepgraphError("BAD_USER_INPUT", message);
}

function isUnset(given: object): boolean {
  return Object.values(given).every((value) => value === undefined);
}

function checkJwt(given: Partial<JwtSettings>, nameOf: NameOf): JwtSettings | undefined {
  if (isUnset(given)) return undefined;
  const required = (name: "jwksUrl" | "issuer" | "audience"): string =>
    given[name]?.trim() || refuse(`Tokens cannot be checked without ${nameOf(`jwt.${name}`)}.`);
  const jwt = { ...given, jwksUrl: required("jwksUrl"), issuer: required("issuer"), audience: required("audience") };
  const url = URL.parse(jwt.jwksUrl);
  // Whoever can change the keys on their way can sign any token.
  const isSafe = url?.protocol === "https:" || (url?.protocol === "http:" && LOOPBACK.test(url.hostname));
  if (isSafe && url.username + url.password === "") return jwt;
  return refuse(`${nameOf("jwt.jwksUrl")} must be an https:// URL without a user; http:// only for this machine.`);
}

function checkKeyLimits(given: KeyLimits, nameOf: NameOf): KeyLimits | undefined {
  if (isUnset(given)) return undefined;
  for (const name of ["requestsPerMinute", "subscriptions"] as const) {
    const value = given[name];
    if (value === undefined || (Number.isInteger(value) && value >= 1 && value <= HIGHEST_KEY_LIMIT)) continue;
    refuse(`${nameOf(`keyLimits.${name}`)} must be a whole number from 1 to ${HIGHEST_KEY_LIMIT}, without a unit.`);
  }
  return given;
}

export function checkAccessSettings({ jwt = {}, keyLimits = {} }: GivenAccess, nameOf: NameOf): AccessSettings {
  return { jwt: checkJwt(jwt, nameOf), keyLimits: checkKeyLimits(keyLimits, nameOf) };
}

export interface GivenAccess {
  /** Takes the host's JWTs beside keys. It needs `jwksUrl`, `issuer` and `audience`. */
  jwt?: Partial<JwtSettings>;
  keyLimits?: KeyLimits;
}
