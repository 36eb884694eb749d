/** The key that holds a call's input that could not be read. Such a call is kept for the record and never run. */
export const UNREADABLE_INPUT = 'invalid_json';

/** Why a request failed, in terms of what can be done about it. */
export type FailureKind =
  /** Another try may succeed. */
  | 'transient'
  | 'fatal'
  | 'no-model'
  /** More tokens than the window holds. */
  | 'too-long'
  /** More bytes than the endpoint takes. */
  | 'too-large'
  | 'media'
  | 'thinking-block'
  | 'system-role'
  | 'max-tokens'
  | 'thinking-field'
  | 'effort-field'
  | 'cache-field'
  | 'diagnostics-field';

export interface FailureDetails {
  status?: number;
  retryAfterMs?: number;
  /** The endpoint answered that it cannot serve this model now, so another model may do. */
  busy?: boolean;
  /** The size of the request and the limit that it broke, where the endpoint names them. */
  tokens?: number;
  limit?: number;
  /** The rejected blocks, as message, block and inner block. */
  at?: number[][];
  /** The model takes no image at all. */
  textOnly?: boolean;
}

export class ModelError extends Error {
  constructor(
    readonly kind: FailureKind,
    message: string,
    readonly details: FailureDetails = {},
  ) {
    super(message);
  }
}
