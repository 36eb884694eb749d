import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import say from '../../prompts/tools/file-notes.md';
import { resolveTyped } from '../config/places.ts';
import type { JsonObject } from '../core/blocks.ts';
import type { Workspace } from '../core/tool.ts';
import { entriesOf } from '../host/files.ts';

/** A JSON Schema that knows the type of the values that pass it, so that an input is described only once. */
export type Schema<Value> = JsonObject & { readonly passes?: Value };
export type TypeOf<Given> = Given extends Schema<infer Value> ? Value : never;
type Fields<Schemas> = { [Name in keyof Schemas]: TypeOf<Schemas[Name]> };

export const STRING: Schema<string> = { type: 'string' };
export const INTEGER: Schema<number> = { type: 'integer' };
export const NUMBER: Schema<number> = { type: 'number' };
export const BOOLEAN: Schema<boolean> = { type: 'boolean' };

export function enumOf<Name extends string>(...names: Name[]): Schema<Name> {
  return { type: 'string', enum: names };
}

export function listOf<Item>(items: Schema<Item>, limits?: { minItems: number; maxItems: number }): Schema<Item[]> {
  return { type: 'array', items, ...limits };
}

export function objectOf<Required extends JsonObject, Optional = unknown>(
  required: Required,
  optional?: Optional,
): Schema<Fields<Required> & Partial<Fields<Optional>>> {
  const names = Object.keys(required);
  return { type: 'object', properties: { ...required, ...optional }, ...(names.length > 0 && { required: names }) };
}

/** A relative path starts where the agent did. */
export function resolvePath({ cwd, env, locate }: Workspace, given: string): string {
  const path = resolveTyped(cwd, env.HOME || homedir(), given);
  return asStored(locate?.(path) ?? path);
}

/** An accent may be stored composed or decomposed. Each name is taken as given where that exists. */
function asStored(path: string): string {
  if (path.normalize('NFC') === path.normalize('NFD') || existsSync(path)) return path;
  const [folder, name] = [asStored(dirname(path)), basename(path)];
  const stored = existsSync(join(folder, name))
    ? undefined
    : entriesOf(folder).find((entry) => entry.name.normalize() === name.normalize());
  return join(folder, stored?.name ?? name);
}

/**
 * A path from the model. After a `cd`, a relative one may start at either folder, so it must fit only one: a file
 * that exists or, if the call `creates`, a folder to put it in. Otherwise this throws and names both.
 */
export function locatePath(workspace: Workspace, given: string, creates = false): string {
  const fromStart = resolvePath(workspace, given);
  const fromShell = resolvePath({ ...workspace, cwd: workspace.shellCwd }, given);
  const fits = (path: string): boolean => existsSync(creates ? dirname(path) : path);
  if (fromShell === fromStart) return fromStart;
  const [startFits, shellFits] = [fits(fromStart), fits(fromShell)];
  if (startFits === shellFits && (startFits || creates)) throw new Error(say('two-paths', { fromStart, fromShell }));
  return shellFits ? fromShell : fromStart;
}
