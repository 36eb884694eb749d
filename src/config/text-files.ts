import { lstatSync, readdirSync, statSync } from 'node:fs';
import { codeOf, messageOf } from '../core/errors.ts';
import { readText, realPath } from '../host/files.ts';

export interface TextFile {
  /** Where its links lead. */
  real: string;
  modified: number;
  text: string;
  /** Why there is no text. */
  problem?: string;
}

/** A folder, a device or a pipe, which is never opened. */
export const NOT_A_FILE = 'it cannot be read as a file';

const MAX_KILOBYTES = 512;

/** Reads files that are looked at again at every step. An unchanged file costs one `stat`, and is the same object. */
export class TextFiles {
  readonly #known = new Map<string, { file: TextFile; ino: number; size: number; changed: number }>();

  /** Undefined when nothing is there. */
  read(path: string): TextFile | undefined {
    try {
      const stats = statSync(path, { throwIfNoEntry: false });
      if (!stats) return undefined;
      if (!stats.isFile()) return { real: path, modified: 0, text: '', problem: NOT_A_FILE };
      const { ino, size, ctimeMs: changed, mtimeMs: modified } = stats;
      const known = this.#known.get(path);
      if (known?.changed === changed && known.ino === ino && known.size === size) return known.file;
      const file = { real: realPath(path), modified, ...contentOf(path, size) };
      this.#known.set(path, { file, ino, size, changed });
      return file;
    } catch (error) {
      if (/^(ENOENT|ENOTDIR|ENAMETOOLONG|ERR_INVALID_ARG_VALUE)$/.test(codeOf(error) ?? '')) return undefined;
      return { real: path, modified: 0, text: '', problem: `it cannot be read (${codeOf(error) ?? messageOf(error)})` };
    }
  }
}

function contentOf(path: string, size: number): Pick<TextFile, 'text' | 'problem'> {
  if (size > MAX_KILOBYTES * 1024) return { text: '', problem: `it is over ${MAX_KILOBYTES} KB` };
  const text = readText(path);
  return text.includes('\0') ? { text: '', problem: 'it is not text' } : { text };
}

const MAX_FOLDERS = 1000;

/**
 * The `.md` files in a folder and below it, in name order. Links are followed, each folder once.
 * A folder that cannot be listed stands for its files, so that reading it reports the problem.
 */
export function markdownUnder(folder: string, visited = new Set<number>()): string[] {
  try {
    const stats = statSync(folder, { throwIfNoEntry: false });
    if (!stats?.isDirectory() || visited.has(stats.ino) || visited.size >= MAX_FOLDERS) return [];
    visited.add(stats.ino);
    return readdirSync(folder, { withFileTypes: true })
      .sort((a, b) => (a.name < b.name ? -1 : 1))
      .flatMap((entry) => {
        const path = `${folder}/${entry.name}`;
        if (entry.name.startsWith('.')) return [];
        if (/\.md$/i.test(entry.name) && !entry.isDirectory()) return path;
        return entry.isFile() ? [] : markdownUnder(path, visited);
      });
  } catch (error) {
    return codeOf(error) === 'ENOTDIR' ? [] : [folder];
  }
}

/** Unlike `existsSync`, true for a link that leads nowhere. */
export function isThere(path: string): boolean {
  try {
    return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
  } catch {
    return false;
  }
}

/** Remembers what was worked out from an object for as long as that object lives. */
export function oncePer<Key extends object, Value>(work: (key: Key) => Value): (key: Key) => Value {
  const results = new WeakMap<Key, Value>();
  return (key) => {
    if (!results.has(key)) results.set(key, work(key));
    return results.get(key) as Value;
  };
}
