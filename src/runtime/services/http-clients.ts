import { createHttpClient } from "../../adapters/http/guarded-client.js";
import type { HttpClient } from "../../graph/http-client.js";
import type { Limits } from "../../values/limits.js";
import { type Grants, isGranted } from "../tenants.js";

export interface HttpClients {
  /** Only that of a tenant with the grant reaches the operator's private hosts. */
  httpOf(tenant: string): HttpClient;
  close(): Promise<void>;
}

/** The two share no connection, since a connection's address is checked only when it is made. */
export function createHttpClients({
  allowHosts,
  grantHosts,
  limits,
}: Grants & { allowHosts: string[]; limits: Limits }): HttpClients {
  const [granted, ordinary] = [createHttpClient({ allowHosts, limits }), createHttpClient({ allowHosts: [], limits })];
  return {
    httpOf: (tenant) => (isGranted(tenant, grantHosts) ? granted : ordinary),
    close: async () => void (await Promise.all([granted.close(), ordinary.close()])),
  };
}
