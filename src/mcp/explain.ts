import type { Transport } from '@modelcontextprotocol/client';
import { maskInText } from '../config/secrets.ts';
import type { JsonObject } from '../core/blocks.ts';
import { messageOf } from '../core/errors.ts';
import { clip } from '../core/text.ts';
import { StdioTransport } from './transports.ts';

function statusOf(error: unknown): unknown {
  const { status, code } = error as JsonObject;
  return status ?? code;
}

/** The protocol says 404; servers made from the official examples say 400. */
export function isLostSession(error: unknown): boolean {
  return statusOf(error) === 404 || (statusOf(error) === 400 && /session/i.test(messageOf(error)));
}

export function needsSignIn(error: unknown): boolean {
  return statusOf(error) === 401 || (error as Error).name === 'UnauthorizedError' || 'requiredScope' in Object(error);
}

export function explain(error: unknown, transport?: Transport): string {
  if (transport instanceof StdioTransport && transport.failure) return maskInText(transport.failure);
  const causes = [];
  for (let cause = error; cause && causes.length < 4; cause = (cause as Error).cause) causes.push(messageOf(cause));
  return clip(maskInText([...new Set(causes)].join(': ').replace(/\s+/g, ' ')), 2000);
}
