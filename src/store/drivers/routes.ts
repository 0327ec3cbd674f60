import { createClient } from "./postgres.js";

/** The modes that encrypt without checking the certificate. */
const UNVERIFIED: unknown[] = ["require", "prefer", "allow"];

interface Route {
  config: Record<string, unknown>;
  isTlsOptional: boolean;
  options: string;
  settings: Record<string, string>;
}

/** The servers of a database URL as our driver reads it, in the terms of `pg`. Connects to none. */
export function routesOf(url: string): Route[] {
  const { options: read } = createClient(url, {});
  const { options = "", application_name: _, ...settings } = read.connection;
  const mode: unknown = read.ssl;
  const tls = typeof mode === "object" ? mode : { rejectUnauthorized: !UNVERIFIED.includes(mode) };
  return read.host.map((host, index) => ({
    config: {
      host,
      port: read.port[index],
      database: read.database,
      user: read.user,
      password: read.pass ?? undefined,
      ssl: mode && mode !== "disable" ? tls : false,
      sslnegotiation: read.sslnegotiation ?? undefined,
      enableChannelBinding: read.channel_binding !== "disable",
    },
    isTlsOptional: mode === "prefer" || mode === "allow",
    options: String(options),
    settings: Object.fromEntries(Object.entries(settings).map(([name, value]) => [name, String(value)])),
  }));
}
