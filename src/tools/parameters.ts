import { homedir } from 'node:os';
import { resolve } from 'node:path';
import type { JsonObject } from '../core/blocks.ts';
import type { Workspace } from '../core/tool.ts';

export const STRING = { type: 'string' };
export const INTEGER = { type: 'integer' };
export const BOOLEAN = { type: 'boolean' };
export const STRINGS = { type: 'array', items: STRING };

export function objectOf(required: JsonObject, optional: JsonObject = {}): JsonObject {
  const names = Object.keys(required);
  return { type: 'object', properties: { ...required, ...optional }, ...(names.length > 0 && { required: names }) };
}

/** A relative path starts where the agent did, wherever the shell has gone since. */
export function resolvePath({ cwd, env }: Workspace, given: string): string {
  return resolve(
    cwd,
    given.replace(/^~(?=\/|$)/, () => env.HOME || homedir()),
  );
}
