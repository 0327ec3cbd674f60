import { lookup } from "node:dns";
import { isIP, type LookupFunction, type Socket } from "node:net";
import { buildConnector } from "undici";
import { NodeError } from "../../errors/node-error.js";
import { ALLOW_HOSTS_VARIABLE, type AllowedHost, mayConnect } from "./allow-hosts.js";

/** undici's connector returns the socket that it is opening, though its type leaves that out. */
export type Connector = (...args: Parameters<buildConnector.connector>) => Socket | undefined;

/** Node gives up on each of a name's addresses but the last after 250 ms, less than a round trip to a far host. */
const ADDRESS_ATTEMPT_MS = 2_000;

/** Opens sockets to one origin, and only to those of its addresses that are public or allowed. */
export function guardedConnector(allowed: readonly AllowedHost[], url: URL): Connector {
  const hostname = url.hostname.replace(/^\[|\]$/g, "");
  const port = Number(url.port || (url.protocol === "https:" ? 443 : 80));
  const permits = (address: string): boolean => mayConnect(allowed, { hostname, address, port });

  // A socket looks nothing up for a literal address.
  if (isIP(hostname) && !permits(hostname)) {
    return (_options, callback) => void callback(blocked(url), null);
  }

  // The socket connects to the very addresses that pass here, so a name can't change its answer after the check.
  const guardedLookup: LookupFunction = (name, options, callback) => {
    lookup(name, { ...options, all: true }, (error, found) => {
      if (error) return callback(error, []);
      const permitted = found.filter(({ address }) => permits(address));
      callback(permitted.length > 0 ? null : blocked(url), permitted);
    });
  };

  return buildConnector({
    lookup: guardedLookup,
    // This also makes the socket expect a list from the lookup.
    autoSelectFamily: true,
    autoSelectFamilyAttemptTimeout: ADDRESS_ATTEMPT_MS,
    timeout: 0,
  }) as Connector;
}

function blocked({ host }: URL): NodeError {
  return new NodeError(
    "http.blocked",
    `${host} is not on the public internet. To let nodes call it, add it to ${ALLOW_HOSTS_VARIABLE}.`,
  );
}
