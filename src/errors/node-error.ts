export interface NodeErrorOptions extends ErrorOptions {
  /** JSON that the `error` port carries beside the code and message. */
  details?: unknown;
  /** Whether another attempt could end differently. False by default. */
  retryable?: boolean;
  /** The least time to wait before another attempt. */
  retryAfterMs?: number;
}

/** The failure of one attempt of a node, under a stable code such as `http.status`. */
export class NodeError extends Error {
  override readonly name = "NodeError";
  readonly code: string;
  readonly details: unknown;
  readonly retryable: boolean;
  readonly retryAfterMs: number | undefined;

  constructor(code: string, message: string, options: NodeErrorOptions = {}) {
    super(message, options);
    this.code = code;
    this.details = options.details;
    this.retryable = options.retryable ?? false;
    this.retryAfterMs = options.retryAfterMs;
  }
}
