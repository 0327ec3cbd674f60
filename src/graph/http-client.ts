export interface AbortListener {
  handleEvent(): void;
}

/** The part of an `AbortSignal` that a request needs. Making a real one costs a third as much as a whole call. */
export interface Cancellation {
  readonly reason: unknown;
  throwIfAborted(): void;
  addEventListener(type: "abort", listener: AbortListener): void;
  removeEventListener(type: "abort", listener: AbortListener): void;
}

export interface HttpRequest {
  url: URL;
  method: string;
  /** Names in lower case. */
  headers: Record<string, string>;
  body?: string | Uint8Array;
  signal: Cancellation;
}

export interface HttpReply {
  status: number;
  /** Names in lower case; a repeated header is a list. */
  headers: Record<string, string | string[]>;
  /** Without its content encoding. */
  body: Uint8Array;
}

/** Calls out on a node's behalf. It follows redirects, refuses private addresses and fails with a `NodeError`. */
export interface HttpClient {
  request(request: HttpRequest): Promise<HttpReply>;
  /** Under the same guard, for libraries and for replies that stream. */
  fetch: typeof globalThis.fetch;
}
