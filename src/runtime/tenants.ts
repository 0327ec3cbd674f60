/** The tenant of the first key. It alone may use what the operator has set up, such as the default model provider. */
export const DEFAULT_TENANT = "default";

/** In a list of tenants, it stands for all. */
export const EVERY_TENANT = "*";

/** The tenants beside `default` that may use what is the operator's. */
export interface Grants {
  /** The private hosts of `allowHosts`. */
  grantHosts?: string[];
  /** The default model provider, and so its key. */
  grantModel?: string[];
}

export function isGranted(tenant: string, granted: readonly string[] = []): boolean {
  return tenant === DEFAULT_TENANT || granted.includes(tenant) || granted.includes(EVERY_TENANT);
}
