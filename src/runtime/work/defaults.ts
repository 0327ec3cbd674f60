/** As long as a call of `http` may take by default. */
export const DEFAULT_GRACE_MS = 30_000;
export const DEFAULT_MAX_EXECUTIONS = 1000;

/** An `api` runs no nodes. A `worker` serves no API, which is its server's concern. */
export const ROLES = ["all", "api", "worker"] as const;
export type Role = (typeof ROLES)[number];
