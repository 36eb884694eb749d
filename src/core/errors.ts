import { inspect, types } from 'node:util';

/** Bad usage or configuration. The message names the cause and the remedy; the command exits with 2. */
export class UsageError extends Error {}

export function messageOf(error: unknown): string {
  if (error instanceof Error || types.isNativeError(error)) return error.message;
  return typeof error === 'string' ? error : inspect(error, { depth: 4, breakLength: Infinity });
}

export function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

export function oneOf<Name extends string>(names: readonly Name[], given: string, what: string): Name {
  const name = names.find((known) => known === given);
  if (!name) throw new UsageError(`Unknown ${what} "${given}". Use one of: ${names.join(', ')}.`);
  return name;
}

export function causeOf(error: unknown): string {
  return ['ENOSPC', 'EDQUOT'].includes(codeOf(error) ?? '') ? 'the disk is full' : messageOf(error);
}

/** Undefined when it throws. */
export function attempt<Value>(work: () => Value): Value | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

export function succeeds(work: () => unknown): boolean {
  return attempt(() => [work()]) !== undefined;
}
