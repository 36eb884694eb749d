import { type Dirent, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { FileSystemAdapter } from 'fast-glob';
import { codeOf, messageOf } from '../core/errors.ts';
import { GONE, readText, realPath, stampOf, statOf } from '../host/files.ts';
import { loadFastGlob } from '../host/glob.ts';

export interface TextFile {
  /** Where its links lead. */
  real: string;
  modified: number;
  text: string;
  /** Why there is no text. */
  problem?: string;
}

/** A folder, a device or a pipe, which is never opened. */
export const NOT_A_FILE = 'it is not a regular file';
export const BROKEN_LINK = 'its link leads nowhere';

const MAX_MARKDOWN_KILOBYTES = 512;
const MAX_FOLDERS = 1000;
const ABSENT = ['ENOENT', 'ENOTDIR', 'ENAMETOOLONG', 'ERR_INVALID_ARG_VALUE'];

export const isMarkdown = (name: string): boolean => /\.md$/i.test(name);
const isAbsence = (error: unknown): boolean => ABSENT.includes(codeOf(error) ?? '');
const unreadable = (error: unknown): string => `it cannot be read (${codeOf(error) ?? messageOf(error)})`;

/** Undefined when nothing is there. */
export function readTextFile(path: string, maxKilobytes: number): TextFile | undefined {
  const refused = (problem: string): TextFile => ({ real: realPath(path), modified: 0, text: '', problem });
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) return undefined;
    if (!stats.isFile()) return refused(NOT_A_FILE);
    if (stats.size > maxKilobytes * 1024) return refused(`it is over ${maxKilobytes} KB`);
    const text = readText(path);
    return text.includes('\0') ? refused('it is not text') : { real: realPath(path), modified: stats.mtimeMs, text };
  } catch (error) {
    return isAbsence(error) ? undefined : refused(unreadable(error));
  }
}

/** Unlike `existsSync`, true for a link that leads nowhere. */
export function isThere(path: string): boolean {
  return statOf(path) !== undefined;
}

type List = (folder: string) => Dirent[];

/**
 * The Markdown files and folders that are looked at again at every step. An unchanged one costs one `stat`, and
 * gives the same object as before. A folder that cannot be listed stands for its files: reading it tells why.
 */
export class TextFiles {
  readonly #files = new Map<string, { stamp: string; file: TextFile | undefined }>();
  readonly #listings = new Map<string, { stamps: [string, string][]; paths: string[] }>();
  readonly #unlisted = new Map<string, TextFile>();

  read(path: string): TextFile | undefined {
    if (this.#unlisted.has(path)) return this.#unlisted.get(path);
    const stamp = stampOf(path);
    const known = this.#files.get(path);
    if (known?.stamp === stamp && stamp !== GONE) return known.file;
    const file = readTextFile(path, MAX_MARKDOWN_KILOBYTES);
    this.#files.set(path, { stamp, file });
    return file;
  }

  /** What a folder holds, in name order. */
  pathsIn(folder: string): string[] {
    return this.#listing(folder, (list) => list(folder).map(({ name }) => join(folder, name)));
  }

  /** The `.md` files in a folder and below it, in name order. Links are followed. */
  markdownUnder(folder: string): string[] {
    return this.#listing(`${folder}/**`, (list) => globMarkdown(folder, list));
  }

  /** Runs `find` again only when a folder that it listed has changed. */
  #listing(key: string, find: (list: List) => string[]): string[] {
    const known = this.#listings.get(key);
    if (known?.stamps.every(([folder, stamp]) => stampOf(folder) === stamp)) return known.paths;
    const stamps: [string, string][] = [];
    const visited = new Set<string>();
    const unlisted: string[] = [];
    const giveUp = (folder: string, problem: string): void => {
      unlisted.push(folder);
      this.#unlisted.set(folder, { real: folder, modified: 0, text: '', problem });
    };
    const found = find((folder) => {
      if (visited.size > MAX_FOLDERS) return [];
      const stamp = stampOf(folder);
      stamps.push([folder, stamp]);
      this.#unlisted.delete(folder);
      // Each folder is listed once, so links that form a cycle end.
      if (stamp === GONE || visited.has(realPath(folder))) return [];
      visited.add(realPath(folder));
      try {
        if (visited.size > MAX_FOLDERS) giveUp(folder, `only the first ${MAX_FOLDERS} folders are searched`);
        else return readdirSync(folder, { withFileTypes: true }).filter(({ name }) => !name.startsWith('.'));
      } catch (error) {
        if (!isAbsence(error)) giveUp(folder, unreadable(error));
      }
      return [];
    });
    const paths = [...found, ...unlisted].sort();
    this.#listings.set(key, { stamps, paths });
    return paths;
  }
}

function globMarkdown(folder: string, list: List): string[] {
  const top = list(folder);
  // Most are flat, and each plugin has several.
  if (top.every((entry) => entry.isFile()))
    return top.flatMap(({ name }) => (isMarkdown(name) ? join(folder, name) : []));
  const adapter: unknown = { readdirSync: (path: string) => (path === folder ? top : list(path)) };
  return loadFastGlob()
    .globSync('**/*.[mM][dD]', {
      cwd: folder,
      ignore: ['**/node_modules'],
      // Pipes and broken links are wanted too, so that they can be reported.
      onlyFiles: false,
      markDirectories: true,
      fs: adapter as FileSystemAdapter,
    })
    .flatMap((name) => (name.endsWith('/') ? [] : join(folder, name)));
}
