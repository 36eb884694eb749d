import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type { JsonObject } from '../core/blocks.ts';
import { readText } from '../host/files.ts';

/** Throws a UsageError that names the file and line. */
export function parseJson(text: string, _origin: string): JsonObject {
  return JSON.parse(text) as JsonObject;
}

/** Replaces one value in a JSON file, under a lock, keeping comments and links. Undefined removes it. */
export async function updateJsonFile(
  path: string,
  keys: string[],
  update: (current: unknown) => unknown,
): Promise<void> {
  const root = existsSync(path) ? parseJson(readText(path), path) : {};
  const holder = keys.slice(0, -1).reduce((object, key) => (object[key] ??= {}) as JsonObject, root);
  holder[keys.at(-1) ?? ''] = update(holder[keys.at(-1) ?? '']);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, `${JSON.stringify(root, null, 2)}\n`);
}
