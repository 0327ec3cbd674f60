import { isIP, isIPv6 } from "node:net";
import { domainToASCII } from "node:url";
import { StepgraphError } from "../../errors/stepgraph-error.js";
import { type Address, isPublicAddress, parseAddress } from "./public-address.js";

export const ALLOW_HOSTS_VARIABLE = "STEPGRAPH_ALLOW_HOSTS";

/** A name, or a range of addresses; a single address is a range of one. Without a port it covers all ports. */
export type AllowedHost = ({ name: string } | { network: Address; bits: number }) & { port?: number };

/** One connection that is about to be made: the URL's host, and an address that it stands for. */
export interface Destination {
  hostname: string;
  address: string;
  port: number;
}

const RANGE = /^([^/]+)\/(\d{1,3})$/;
const HOST_AND_PORT = /^(?:\[([^\]]+)\]|([^\s:/\\?#@]+))(?::(\d+))?$/;
const NAME = /^[a-z\d_-]+(\.[a-z\d_-]+)*$/;
const MAX_PORT = 65_535;

/** Reads the entries of the allow list, less blank ones. A wrong one is refused with a `StepgraphError`. */
export function parseAllowHosts(entries: readonly string[]): AllowedHost[] {
  return entries
    .map((entry) => entry.trim())
    .filter((entry) => entry !== "")
    .map((entry) => parseRange(entry) ?? parseHost(entry) ?? refuse(entry));
}

/** Whether the destination is public, or allowed by its name or by its address. */
export function mayConnect(allowed: readonly AllowedHost[], destination: Destination): boolean {
  const address = parseAddress(destination.address);
  if (isPublicAddress(address)) return true;
  const name = withoutFinalDot(destination.hostname);
  return allowed.some((host) => {
    if (host.port !== undefined && host.port !== destination.port) return false;
    if ("name" in host) return host.name === name;
    return host.network.kind() === address.kind() && address.match(host.network, host.bits);
  });
}

function parseRange(entry: string): AllowedHost | undefined {
  const [, address = "", bits] = RANGE.exec(entry) ?? [];
  if (!isIP(address)) return undefined;
  const whole = singleAddress(address);
  return Number(bits) <= whole.bits ? { network: whole.network, bits: Number(bits) } : undefined;
}

function parseHost(entry: string): AllowedHost | undefined {
  if (isIPv6(entry)) return singleAddress(entry);
  const [, bracketed, host = "", digits] = HOST_AND_PORT.exec(entry) ?? [];
  const port = digits === undefined ? undefined : Number(digits);
  if (port !== undefined && (port < 1 || port > MAX_PORT)) return undefined;
  if (bracketed !== undefined) return isIPv6(bracketed) ? { ...singleAddress(bracketed), port } : undefined;
  if (isIP(host)) return { ...singleAddress(host), port };

  // A URL reads "10.1" or "010.0.0.1" as an address, and seldom as the one that was meant.
  const name = withoutFinalDot(domainToASCII(host));
  return NAME.test(name) && !isIP(name) ? { name, port } : undefined;
}

function singleAddress(text: string): { network: Address; bits: number } {
  const network = parseAddress(text);
  return { network, bits: network.kind() === "ipv4" ? 32 : 128 };
}

function withoutFinalDot(name: string): string {
  return name.endsWith(".") ? name.slice(0, -1) : name;
}

function refuse(entry: string): never {
  throw new StepgraphError(
    "BAD_USER_INPUT",
    `${ALLOW_HOSTS_VARIABLE} has the entry ${JSON.stringify(entry)}, which is no host name, address or range. ` +
      "Write entries such as db.internal, 127.0.0.1:8080, [::1]:8080 or 10.0.0.0/8, " +
      "with commas between them and without a scheme, path or wildcard.",
  );
}
