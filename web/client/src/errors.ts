// The one error that the client throws.

export interface ErrorBody {
  message: string;
  extensions?: Record<string, unknown>;
}

/** `code` is one of the server's, or `NETWORK`, `TOKEN_UNAVAILABLE` or `CLIENT_ERROR`. */
export class AntiphonError extends Error {
  override readonly name = "AntiphonError";
  readonly code: string;
  /** The input that was wrong, if the server named one. */
  readonly field: string | undefined;
  readonly extensions: Record<string, unknown>;

  constructor(
    code: string,
    message: string,
    { extensions = {}, cause }: { extensions?: Record<string, unknown>; cause?: unknown } = {},
  ) {
    super(message, { cause });
    this.code = code;
    this.field = typeof extensions.field === "string" ? extensions.field : undefined;
    this.extensions = extensions;
  }

  /** Whether the same request may succeed later. A mutation may have been stored all the same. */
  get transient(): boolean {
    return ["NETWORK", "UNAVAILABLE", "SHUTTING_DOWN", "RATE_LIMITED"].includes(this.code);
  }
}

export function fromBody({ message, extensions = {} }: ErrorBody): AntiphonError {
  const code = typeof extensions.code === "string" ? extensions.code : "INTERNAL";
  return new AntiphonError(code, message, { extensions });
}

export function unreachable(cause: unknown): AntiphonError {
  return new AntiphonError("NETWORK", "The server could not be reached.", { cause });
}

/** Gives whatever was caught a code and a message. */
export function toAntiphonError(cause: unknown): AntiphonError {
  if (cause instanceof AntiphonError) return cause;
  const message = cause instanceof Error ? cause.message : String(cause);
  return new AntiphonError("CLIENT_ERROR", message, { cause });
}
