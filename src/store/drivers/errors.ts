const TRANSIENT_CODES = new Set([
  // PostgreSQL's own
  "08000", // connection_exception
  "08001", // sqlclient_unable_to_establish_sqlconnection
  "08003", // connection_does_not_exist
  "08004", // sqlserver_rejected_establishment_of_sqlconnection
  "08006", // connection_failure
  "25006", // read_only_sql_transaction: the primary became a standby
  "25P03", // idle_in_transaction_session_timeout
  "40001", // serialization_failure
  "40P01", // deadlock_detected
  "53000", // insufficient_resources
  "53100", // disk_full
  "53200", // out_of_memory
  "53300", // too_many_connections
  "55P03", // lock_not_available
  "57014", // query_canceled: by an operator or the server's statement_timeout
  "57P01", // admin_shutdown
  "57P02", // crash_shutdown
  "57P03", // cannot_connect_now
  "57P05", // idle_session_timeout
  "58030", // io_error
  // The client's. CONNECTION_ENDED is missing on purpose: it follows our own close().
  "CONNECT_TIMEOUT",
  "CONNECTION_CLOSED",
  "CONNECTION_DESTROYED",
  "QUERY_TIMEOUT",
  "EMBEDDED_STOPPED", // ours: the embedded database starts again at the next statement
  // The network's
  "EADDRNOTAVAIL",
  "EAI_AGAIN",
  "ECONNABORTED",
  "ECONNREFUSED",
  "ECONNRESET",
  "EHOSTDOWN",
  "EHOSTUNREACH",
  "ENETDOWN",
  "ENETUNREACH",
  "ENOTFOUND", // a container's name does not resolve while it restarts
  "EPIPE",
  "ETIMEDOUT",
]);

/**
 * Whether the same statement may succeed if it is sent again. It may also have committed already, with only the reply
 * lost, so send again only what is safe to repeat.
 */
export function isTransient(error: unknown): boolean {
  const coded = firstCoded(error);
  if (coded === undefined) return false;
  // A stopped server's Unix socket is a missing file.
  return TRANSIENT_CODES.has(coded.code) || (coded.code === "ENOENT" && coded.syscall === "connect");
}

/** The five-character code of an error that the database itself reported, such as 23505 for a duplicate key. */
export function sqlStateOf(error: unknown): string | undefined {
  const coded = firstCoded(error);
  return coded?.name === "PostgresError" ? coded.code : undefined;
}

export function isDuplicateKey(error: unknown): boolean {
  return sqlStateOf(error) === "23505";
}

/** The code of a driver's error: an SQLSTATE, the client's own or the operating system's. */
export function codeOf(error: unknown): string | undefined {
  return firstCoded(error)?.code;
}

type CodedError = NodeJS.ErrnoException & { code: string };

/** Drizzle wraps the driver's error in one that has no code. */
function firstCoded(error: unknown): CodedError | undefined {
  if (!(error instanceof Error)) return undefined;
  return "code" in error && typeof error.code === "string" ? (error as CodedError) : firstCoded(error.cause);
}
