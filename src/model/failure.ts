/** What the loop can do about a failed request. */
export type Remedy = 'transient' | 'fatal';

export class ModelError extends Error {
  constructor(
    readonly kind: Remedy,
    message: string,
    readonly details: { status?: number; retryAfterMs?: number } = {},
  ) {
    super(message);
  }
}
